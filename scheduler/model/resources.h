#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/numeric/int128.h"
#include "absl/strings/string_view.h"

namespace basalt {

// Millicores for cpu; whole units (bytes, devices, pods) for everything else.
using Amount = int64_t;
inline constexpr Amount kUnlimited = std::numeric_limits<Amount>::max();

inline Amount SaturatingAdd(Amount a, Amount b) {
  Amount sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return b > 0 ? kUnlimited : -kUnlimited;
  return sum;
}

// A resource's name as a small integer. Usable on any thread. Names are kept for the life of the
// process: a cluster has a handful.
class ResourceName {
 public:
  constexpr ResourceName() = default;  // cpu
  explicit ResourceName(absl::string_view text);

  static constexpr ResourceName Cpu() { return ResourceName(0U); }
  static constexpr ResourceName Memory() { return ResourceName(1U); }
  static constexpr ResourceName Pods() { return ResourceName(2U); }

  absl::string_view view() const;

  bool operator==(const ResourceName&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, ResourceName name) {
    return H::combine(std::move(state), name.id_);
  }

 private:
  friend class Resources;
  explicit constexpr ResourceName(uint32_t id) : id_(id) {}

  uint32_t id_ = 0;
};

// An amount of each resource; one that is not listed is zero. Arithmetic saturates.
class Resources {
 public:
  Resources() = default;
  Resources(std::initializer_list<std::pair<ResourceName, Amount>> amounts);

  Amount operator[](ResourceName name) const {
    if (name.id_ < kCommon) return common_[name.id_];
    for (const auto& [id, amount] : others_) {
      if (id == name.id_) return amount;
    }
    return 0;
  }
  void Set(ResourceName name, Amount amount) {
    if (name.id_ < kCommon) {
      common_[name.id_] = amount;
    } else {
      SetOther(name.id_, amount);
    }
  }

  // Calls `visit(name, amount)` for every amount but zero. Past cpu, memory and pods the order differs
  // between processes, so it must not reach a decision.
  template <typename Visit>
  void ForEach(Visit&& visit) const {
    for (uint32_t id = 0; id < kCommon; ++id) {
      if (common_[id] != 0) visit(ResourceName(id), common_[id]);
    }
    for (const auto& [id, amount] : others_) visit(ResourceName(id), amount);
  }

  // The first resource with an amount for which `test(name, amount)` holds: cpu, memory, pods, then the
  // others by name.
  template <typename Test>
  std::optional<ResourceName> FindFirst(Test&& test) const {
    for (uint32_t id = 0; id < kCommon; ++id) {
      if (common_[id] != 0 && test(ResourceName(id), common_[id])) return ResourceName(id);
    }
    std::optional<ResourceName> first;
    for (const auto& [id, amount] : others_) {
      const ResourceName name(id);
      if (test(name, amount) && (!first || name.view() < first->view())) first = name;
    }
    return first;
  }

  bool empty() const { return common_ == decltype(common_){} && others_.empty(); }

  // The first resource of which this asks for more than `available` has.
  std::optional<ResourceName> FirstAbove(const Resources& available) const;

  // The largest fraction of `total` over all resources that `total` has.
  double DominantShare(const Resources& total) const;

  Resources& operator+=(const Resources& other);
  Resources& operator-=(const Resources& other);
  friend Resources operator+(Resources a, const Resources& b) { return a += b; }
  friend Resources operator-(Resources a, const Resources& b) { return a -= b; }
  Resources Times(int64_t factor) const;

  // Per resource. `Excess` is what this has beyond `other`, never below zero.
  Resources Max(const Resources& other) const;
  Resources Min(const Resources& other) const;
  Resources Excess(const Resources& other) const;

  bool operator==(const Resources&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Resources& resources) {
    return H::combine(std::move(state), resources.common_, resources.others_);
  }

 private:
  static constexpr uint32_t kCommon = 3;

  void SetOther(uint32_t id, Amount amount);

  std::array<Amount, kCommon> common_{};
  absl::InlinedVector<std::pair<uint32_t, Amount>, 1> others_;  // Sorted by id, with no zeros.
};

// Upper limits. Unlike in `Resources`, a resource that is not listed is unlimited and zero is a limit.
class Limits {
 public:
  void Set(ResourceName name, Amount limit);
  Amount operator[](ResourceName name) const;

  bool operator==(const Limits&) const = default;

 private:
  std::vector<std::pair<ResourceName, Amount>> limits_;  // Sorted by name.
};

// A running total of amounts that are not negative. It reads as saturated but remembers what spilled
// over, so taking back one absurd request restores the exact total.
class Tally {
 public:
  void Add(const Resources& resources);
  void Subtract(const Resources& resources);
  // Totals are kept by taking an object's share out (sign -1), changing it, and putting it back (sign +1).
  void Apply(const Resources& resources, int sign) { sign > 0 ? Add(resources) : Subtract(resources); }

  const Resources& total() const { return total_; }
  Amount operator[](ResourceName name) const { return total_[name]; }

 private:
  Resources total_;
  std::vector<std::pair<ResourceName, absl::int128>> spilled_;
};

}  // namespace basalt
