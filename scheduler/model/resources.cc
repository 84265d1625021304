#include "scheduler/model/resources.h"

#include <deque>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "scheduler/model/resource_names.h"
#include "scheduler/model/text.h"

namespace basalt {
namespace {

class NameTable {
 public:
  static NameTable& Get() {
    static auto* const table = new NameTable;
    return *table;
  }

  uint32_t Intern(absl::string_view text) {
    const std::lock_guard lock(mutex_);
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    const auto id = static_cast<uint32_t>(names_.size());
    ids_.emplace(names_.emplace_back(text), id);
    return id;
  }

  bool HasRoomFor(absl::string_view text) {
    constexpr size_t kMostNames = 1000;
    constexpr size_t kLongestName = 317;  // A domain, a slash and a label.
    const std::lock_guard lock(mutex_);
    return ids_.contains(text) || (names_.size() < kMostNames && text.size() <= kLongestName);
  }

  absl::string_view Text(uint32_t id) {
    const std::lock_guard lock(mutex_);
    return names_[id];
  }

 private:
  NameTable() {
    for (const char* name : {"cpu", "memory", "pods"}) Intern(name);
  }

  std::mutex mutex_;
  std::deque<std::string> names_;
  absl::flat_hash_map<absl::string_view, uint32_t> ids_;
};

template <typename Combine>
Resources Pairwise(const Resources& a, const Resources& b, Combine combine) {
  Resources result;
  const auto set = [&](ResourceName name, Amount) { result.Set(name, combine(a[name], b[name])); };
  a.ForEach(set);
  b.ForEach(set);
  return result;
}

}  // namespace

ResourceName::ResourceName(absl::string_view text) : id_(NameTable::Get().Intern(text)) {}

absl::StatusOr<ResourceName> AdmitResourceName(absl::string_view text) {
  if (NameTable::Get().HasRoomFor(text)) return ResourceName(text);
  return absl::InvalidArgumentError(absl::StrCat("no node offers ", Quote(text)));
}

absl::string_view ResourceName::view() const { return NameTable::Get().Text(id_); }

Resources::Resources(std::initializer_list<std::pair<ResourceName, Amount>> amounts) {
  for (const auto& [name, amount] : amounts) Set(name, amount);
}

void Resources::SetOther(uint32_t id, Amount amount) {
  auto* place = std::ranges::find_if(others_, [&](const auto& entry) { return entry.first >= id; });
  if (place == others_.end() || place->first != id) {
    if (amount != 0) others_.emplace(place, id, amount);
  } else if (amount == 0) {
    others_.erase(place);
  } else {
    place->second = amount;
  }
}

std::optional<ResourceName> Resources::FirstAbove(const Resources& available) const {
  return FindFirst([&](ResourceName name, Amount amount) { return amount > available[name]; });
}

double Resources::DominantShare(const Resources& total) const {
  double share = 0;
  ForEach([&](ResourceName name, Amount amount) {
    if (total[name] > 0)
      share = std::max(share, static_cast<double>(amount) / static_cast<double>(total[name]));
  });
  return share;
}

Resources& Resources::operator+=(const Resources& other) {
  other.ForEach([&](ResourceName name, Amount amount) { Set(name, SaturatingAdd((*this)[name], amount)); });
  return *this;
}

Resources& Resources::operator-=(const Resources& other) {
  other.ForEach([&](ResourceName name, Amount amount) { Set(name, SaturatingAdd((*this)[name], -amount)); });
  return *this;
}

Resources Resources::Times(int64_t factor) const {
  Resources result;
  ForEach([&](ResourceName name, Amount amount) {
    const absl::int128 product = absl::int128(amount) * factor;
    result.Set(name, static_cast<Amount>(std::clamp<absl::int128>(product, -kUnlimited, kUnlimited)));
  });
  return result;
}

Resources Resources::Max(const Resources& other) const {
  return Pairwise(*this, other, [](Amount a, Amount b) { return std::max(a, b); });
}

Resources Resources::Min(const Resources& other) const {
  return Pairwise(*this, other, [](Amount a, Amount b) { return std::min(a, b); });
}

Resources Resources::Excess(const Resources& other) const {
  return Pairwise(*this, other, [](Amount a, Amount b) { return a > b ? SaturatingAdd(a, -b) : 0; });
}

void Limits::Set(ResourceName name, Amount limit) {
  std::erase_if(limits_, [&](const auto& entry) { return entry.first == name; });
  const auto after =
      std::ranges::find_if(limits_, [&](const auto& e) { return e.first.view() > name.view(); });
  limits_.emplace(after, name, limit);
}

Amount Limits::operator[](ResourceName name) const {
  for (const auto& [limited, limit] : limits_) {
    if (limited == name) return limit;
  }
  return kUnlimited;
}

void Tally::Add(const Resources& resources) {
  bool spills = false;
  resources.ForEach([&](ResourceName name, Amount amount) { spills |= amount > kUnlimited - total_[name]; });
  if (!spills) {
    total_ += resources;
    return;
  }
  resources.ForEach([&](ResourceName name, Amount amount) {
    const Amount fits = std::min(amount, kUnlimited - total_[name]);
    total_.Set(name, total_[name] + fits);
    if (fits == amount) return;
    auto spill = std::ranges::find_if(spilled_, [&](const auto& entry) { return entry.first == name; });
    if (spill == spilled_.end()) spill = spilled_.emplace(spill, name, 0);
    spill->second += amount - fits;
  });
}

void Tally::Subtract(const Resources& resources) {
  if (spilled_.empty()) {
    total_ -= resources;
    return;
  }
  resources.ForEach([&](ResourceName name, Amount amount) {
    const auto spill = std::ranges::find_if(spilled_, [&](const auto& entry) { return entry.first == name; });
    if (spill != spilled_.end()) {
      const auto taken = static_cast<Amount>(std::min<absl::int128>(spill->second, amount));
      amount -= taken;
      spill->second -= taken;
      if (spill->second == 0) spilled_.erase(spill);
    }
    total_.Set(name, total_[name] - amount);
  });
}

}  // namespace basalt
