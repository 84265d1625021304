#pragma once

#include <algorithm>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/numeric/int128.h"
#include "scheduler/model/resources.h"

namespace basalt {

// What one queue asks of one resource.
struct QueueDemand {
  // Its share at this level, which is in 65,536ths. That is finer than the largest weight can tell.
  Amount At(absl::int128 level) const {
    return static_cast<Amount>(std::clamp<absl::int128>((level * weight) >> 16, least, most));
  }

  int32_t weight = 1;
  Amount least = 0;
  Amount most = 0;
};

// Finds the highest level at which the queues' shares of a resource still fit. The sum of the shares at a
// level takes logarithmic time for each distinct weight, so it is cheap to ask again with one queue changed.
class WaterFilling {
 public:
  WaterFilling() = default;
  explicit WaterFilling(const std::vector<QueueDemand>& demands);

  // With `changed` in the place of `before`, which is one of the demands or asks for nothing.
  absl::int128 HighestLevel(Amount total, const QueueDemand& before = {},
                            const QueueDemand& changed = {}) const;

 private:
  struct SortedAmounts {
    void Sort();
    // The sum, if none counted for more than `most`.
    absl::int128 CappedSum(absl::int128 most) const;

    std::vector<Amount> amounts;
    std::vector<absl::int128> sums;  // Of the first none, one, two and so on.
  };
  struct Bounds {
    SortedAmounts least;
    SortedAmounts most;
  };

  absl::btree_map<int32_t, Bounds> by_weight_;
};

}  // namespace basalt
