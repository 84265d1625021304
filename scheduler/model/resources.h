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
#include "scheduler/base/symbol.h"

namespace basalt {

// Millicores for cpu; whole units (bytes, devices, pods) for everything else.
using Amount = int64_t;
inline constexpr Amount kUnlimited = std::numeric_limits<Amount>::max();

inline Amount SaturatingAdd(Amount a, Amount b) {
  Amount sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return b > 0 ? kUnlimited : -kUnlimited;
  return sum;
}

// In one pod or one minimum. Sums take time with the square of it.
inline constexpr size_t kMostResourceKinds = 64;

// A resource's name. Usable on any thread. Its text is freed with its last copy, so the names that one tenant
// makes up cost the others nothing.
class ResourceName {
 public:
  ResourceName() = default;  // cpu
  explicit ResourceName(absl::string_view text);

  static ResourceName Cpu() { return ResourceName(0U); }
  static ResourceName Memory() { return ResourceName(1U); }
  static ResourceName Pods() { return ResourceName(2U); }

  absl::string_view view() const { return index_ < kCommon ? kCommonNames[index_] : other_.view(); }
  // For a name that a node offers: there are few, and they are copied all the time.
  void Pin() const { other_.Pin(); }

  bool operator==(const ResourceName&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const ResourceName& name) {
    return H::combine(std::move(state), name.index_, name.other_);
  }

 private:
  friend class Resources;
  static constexpr uint32_t kCommon = 3;
  static constexpr std::array<absl::string_view, kCommon> kCommonNames = {"cpu", "memory", "pods"};

  explicit ResourceName(uint32_t index) : index_(index) {}

  uint32_t index_ = 0;  // In `kCommonNames`, or `kCommon` for any other name.
  Symbol other_;
};

// An amount of each resource; one that is not listed is zero. Arithmetic saturates.
class Resources {
 public:
  Resources() = default;
  Resources(std::initializer_list<std::pair<ResourceName, Amount>> amounts);

  Amount operator[](const ResourceName& name) const {
    if (name.index_ < kCommon) return common_[name.index_];
    for (const auto& [other, amount] : others_) {
      if (other.other_ == name.other_) return amount;
    }
    return 0;
  }
  void Set(const ResourceName& name, Amount amount) {
    if (name.index_ < kCommon) {
      common_[name.index_] = amount;
    } else {
      SetOther(name, amount);
    }
  }

  // Calls `visit(name, amount)` for every amount but zero. Past cpu, memory and pods the order differs
  // between processes, so it must not reach a decision.
  template <typename Visit>
  void ForEach(Visit&& visit) const {
    for (uint32_t id = 0; id < kCommon; ++id) {
      if (common_[id] != 0) visit(ResourceName(id), common_[id]);
    }
    for (const auto& [name, amount] : others_) visit(name, amount);
  }

  // The first resource with an amount for which `test(name, amount)` holds: cpu, memory, pods, then the
  // others by name.
  template <typename Test>
  std::optional<ResourceName> FindFirst(Test&& test) const {
    for (uint32_t id = 0; id < kCommon; ++id) {
      if (common_[id] != 0 && test(ResourceName(id), common_[id])) return ResourceName(id);
    }
    std::optional<ResourceName> first;
    for (const auto& [name, amount] : others_) {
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
  static constexpr uint32_t kCommon = ResourceName::kCommon;

  void SetOther(const ResourceName& name, Amount amount);
  void Add(const Resources& other, Amount sign);

  std::array<Amount, kCommon> common_{};
  absl::InlinedVector<std::pair<ResourceName, Amount>, 1> others_;  // Sorted by address, with no zeros.
};

// One that a device plugin or an operator adds to nodes, such as `nvidia.com/gpu` or `rdma/hca`.
bool IsExtended(const ResourceName& name);
// The resource that a Queue's key measures a part of: `nvidia.com/gpu` for `nvidia.com/gpu@H100`, and
// `deviceclass/gpu` for `memory.deviceclass/gpu`. Any other name is its own.
absl::string_view BaseOf(absl::string_view resource);
// A GPU or the like, judged by the names that their makers use.
bool IsAccelerator(const ResourceName& name);
bool HasAccelerators(const Resources& resources);

// Upper limits. Unlike in `Resources`, a resource that is not listed is unlimited and zero is a limit.
class Limits {
 public:
  void Set(const ResourceName& name, Amount limit);
  Amount operator[](const ResourceName& name) const;
  const std::vector<std::pair<ResourceName, Amount>>& entries() const { return limits_; }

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
  Amount operator[](const ResourceName& name) const { return total_[name]; }

 private:
  Resources total_;
  std::vector<std::pair<ResourceName, absl::int128>> spilled_;
};

}  // namespace basalt
