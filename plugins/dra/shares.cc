#include "plugins/dra/shares.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace basalt::dra {
namespace {

std::optional<Millis> RoundUpByPolicy(Millis amount, const Device::Capacity& capacity) {
  if (!capacity.valid_values.empty()) {
    const auto next = std::ranges::lower_bound(capacity.valid_values, amount);
    return next == capacity.valid_values.end() ? std::nullopt : std::optional(*next);
  }
  if (!capacity.min) return amount;
  amount = std::max(amount, *capacity.min);
  if (const Millis step = capacity.step.value_or(0); step > 0)
    amount = *capacity.min + (amount - *capacity.min + step - 1) / step * step;
  return capacity.max && amount > *capacity.max ? std::nullopt : std::optional(amount);
}

}  // namespace

bool Names(absl::string_view name, const Device::Capacity& capacity) {
  return name == capacity.key.view() || name == capacity.name.view() ||
         name == absl::StrCat(capacity.domain.view(), "/", capacity.name.view());
}

std::optional<std::vector<Millis>> ShareFor(const NamedQuantities& requested, const Device& device) {
  std::vector<Millis> share;
  if (requested.empty() && !device.shareable) return share;
  for (const Device::Capacity& capacity : device.capacities)
    share.push_back(capacity.by_default.value_or(capacity.value));
  for (const auto& [name, amount] : requested) {
    const auto capacity = std::ranges::find_if(
        device.capacities, [&name = name](const auto& each) { return Names(name.view(), each); });
    if (capacity == device.capacities.end()) return std::nullopt;
    const std::optional<Millis> rounded = RoundUpByPolicy(amount, *capacity);
    if (!rounded || *rounded > capacity->value) return std::nullopt;
    share[capacity - device.capacities.begin()] = *rounded;
  }
  return share;
}

}  // namespace basalt::dra
