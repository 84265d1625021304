#include "plugins/shares/water_filling.h"

namespace basalt {

WaterFilling::WaterFilling(const std::vector<QueueDemand>& demands) {
  for (const QueueDemand& demand : demands) {
    Bounds& bounds = by_weight_[demand.weight];
    bounds.least.amounts.push_back(demand.least);
    bounds.most.amounts.push_back(demand.most);
  }
  for (auto& [weight, bounds] : by_weight_) {
    bounds.least.Sort();
    bounds.most.Sort();
  }
}

absl::int128 WaterFilling::HighestLevel(Amount total, const QueueDemand& before,
                                        const QueueDemand& changed) const {
  const auto fits = [&](absl::int128 level) {
    absl::int128 sum = absl::int128(changed.At(level)) - before.At(level);
    // clamp(x, least, most) = least + min(x, most) - min(x, least)
    for (const auto& [weight, bounds] : by_weight_) {
      const absl::int128 unbounded = (level * weight) >> 16;
      sum += bounds.least.sums.back() + bounds.most.CappedSum(unbounded) - bounds.least.CappedSum(unbounded);
    }
    return sum <= total;
  };
  absl::int128 low = 0;
  absl::int128 high = absl::int128(total) << 16;
  if (fits(high)) return high;
  while (high - low > 1) {
    const absl::int128 middle = (low + high) >> 1;
    (fits(middle) ? low : high) = middle;
  }
  return low;
}

void WaterFilling::SortedAmounts::Sort() {
  std::ranges::sort(amounts);
  sums.assign(1, 0);
  for (const Amount amount : amounts) sums.push_back(sums.back() + amount);
}

absl::int128 WaterFilling::SortedAmounts::CappedSum(absl::int128 most) const {
  const auto below = std::ranges::partition_point(amounts, [most](Amount amount) { return amount < most; }) -
                     amounts.begin();
  return sums[below] + (most * (std::ssize(amounts) - below));
}

}  // namespace basalt
