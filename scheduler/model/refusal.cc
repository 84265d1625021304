#include "scheduler/model/refusal.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "absl/strings/str_cat.h"

namespace basalt {

const char* NameOf(ReasonCode code) {
  constexpr std::array kNames = {"Other",    "Insufficient", "NodeSelector",  "Taint",  "NodeUnavailable",
                                 "Volumes",  "QueueLimit",   "ResourceQuota", "Fifo",   "Priority",
                                 "Cooldown", "PluginLimit",  "Topology",      "Devices"};
  return kNames.at(static_cast<size_t>(code));
}

std::string Refusal::str() const {
  if (all_short.empty()) return resource ? absl::StrCat(text, " ", resource->view()) : text;
  std::string sentence = absl::StrCat(text, " ", all_short.front().view());
  for (size_t i = 1; i < all_short.size(); ++i)
    absl::StrAppend(&sentence, i + 1 == all_short.size() ? " and " : ", ", all_short[i].view());
  return sentence;
}

std::vector<ResourceName> AllShort(const Resources& needs, const Resources& capacity,
                                   absl::FunctionRef<bool(const ResourceName&, Amount)> is_short) {
  absl::InlinedVector<ResourceName, 4> names;
  needs.ForEach([&](const ResourceName& name, Amount amount) {
    if (is_short(name, amount)) names.push_back(name);
  });
  if (names.size() < 2) return {};
  std::ranges::sort(names, {}, [&](const ResourceName& name) {
    const double plenty = static_cast<double>(capacity[name]) / static_cast<double>(needs[name]);
    return std::tuple(plenty, !IsAccelerator(name), name.view());
  });
  return {names.begin(), names.end()};
}

}  // namespace basalt
