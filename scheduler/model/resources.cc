#include "scheduler/model/resources.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace basalt {
namespace {

template <typename Combine>
Resources Pairwise(const Resources& a, const Resources& b, Combine combine) {
  Resources result;
  const auto set = [&](const ResourceName& name, Amount) { result.Set(name, combine(a[name], b[name])); };
  a.ForEach(set);
  b.ForEach(set);
  return result;
}

}  // namespace

ResourceName::ResourceName(absl::string_view text)
    : index_(static_cast<uint32_t>(std::ranges::find(kCommonNames, text) - kCommonNames.begin())) {
  if (index_ == kCommon) other_ = Symbol(text);
}

Resources::Resources(std::initializer_list<std::pair<ResourceName, Amount>> amounts) {
  for (const auto& [name, amount] : amounts) Set(name, amount);
}

void Resources::SetOther(const ResourceName& name, Amount amount) {
  auto* place = std::ranges::find_if(
      others_, [&name](const auto& entry) { return !entry.first.other_.AddressBefore(name.other_); });
  if (place == others_.end() || place->first != name) {
    if (amount != 0) others_.emplace(place, name, amount);
  } else if (amount == 0) {
    others_.erase(place);
  } else {
    place->second = amount;
  }
}

std::optional<ResourceName> Resources::FirstAbove(const Resources& available) const {
  return FindFirst([&](const ResourceName& name, Amount amount) { return amount > available[name]; });
}

double Resources::DominantShare(const Resources& total) const {
  double share = 0;
  ForEach([&](const ResourceName& name, Amount amount) {
    if (total[name] > 0)
      share = std::max(share, static_cast<double>(amount) / static_cast<double>(total[name]));
  });
  return share;
}

// Every move of a task comes here a dozen times.
void Resources::Add(const Resources& other, Amount sign) {
  for (uint32_t id = 0; id < kCommon; ++id)
    common_[id] = SaturatingAdd(common_[id], sign * other.common_[id]);
  for (const auto& [name, amount] : other.others_) {
    auto* own = others_.begin();
    while (own != others_.end() && own->first.other_ != name.other_) ++own;
    if (own == others_.end()) {
      SetOther(name, sign * amount);
    } else if (own->second = SaturatingAdd(own->second, sign * amount); own->second == 0) {
      others_.erase(own);
    }
  }
}

Resources& Resources::operator+=(const Resources& other) {
  Add(other, +1);
  return *this;
}

Resources& Resources::operator-=(const Resources& other) {
  Add(other, -1);
  return *this;
}

Resources Resources::Times(int64_t factor) const {
  Resources result;
  ForEach([&](const ResourceName& name, Amount amount) {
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

void Limits::Set(const ResourceName& name, Amount limit) {
  std::erase_if(limits_, [&](const auto& entry) { return entry.first == name; });
  const auto after =
      std::ranges::find_if(limits_, [&](const auto& e) { return e.first.view() > name.view(); });
  limits_.emplace(after, name, limit);
}

Amount Limits::operator[](const ResourceName& name) const {
  for (const auto& [limited, limit] : limits_) {
    if (limited == name) return limit;
  }
  return kUnlimited;
}

void Tally::Add(const Resources& resources) {
  bool spills = false;
  resources.ForEach(
      [&](const ResourceName& name, Amount amount) { spills |= amount > kUnlimited - total_[name]; });
  if (!spills) {
    total_ += resources;
    return;
  }
  resources.ForEach([&](const ResourceName& name, Amount amount) {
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
  resources.ForEach([&](const ResourceName& name, Amount amount) {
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

bool IsExtended(const ResourceName& name) {
  return absl::StrContains(name.view(), '/') && !absl::StrContains(name.view(), "kubernetes.io/");
}

absl::string_view BaseOf(absl::string_view resource) {
  resource = resource.substr(0, resource.find('@'));
  const size_t dimension_end = resource.find(".deviceclass/");
  return dimension_end == absl::string_view::npos ? resource : resource.substr(dimension_end + 1);
}

bool IsAccelerator(const ResourceName& name) {
  constexpr std::array<absl::string_view, 12> kWords = {"gpu",  "/mig-",   "/mig.",  "/tpu",
                                                        "/npu", "/neuron", "/gaudi", "/Ascend",
                                                        "/mlu", "/dcu",    "/xpu",   "/ppu"};
  const absl::string_view text = name.view();
  return absl::StrContains(text, '/') && BaseOf(text) == text &&
         std::ranges::any_of(kWords,
                             [text](absl::string_view word) { return absl::StrContains(text, word); });
}

bool HasAccelerators(const Resources& resources) {
  return resources.FindFirst([](const ResourceName& name, Amount /*amount*/) { return IsAccelerator(name); })
      .has_value();
}

}  // namespace basalt
