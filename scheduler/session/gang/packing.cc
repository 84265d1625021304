#include "scheduler/session/gang/packing.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace basalt {
namespace {

// Each step fills or refills one bin.
constexpr int kMostPackingSteps = 20'000;

class Packer {
 public:
  Packer(const std::vector<PackingItem>& items, const std::vector<PackingBin>& bins)
      : items_(items), bins_(bins), from_(bins.size() + 1, {{}, std::vector<int32_t>(items.size())}) {
    for (const PackingItem& item : items) left_.push_back(item.count);
    for (size_t bin = bins.size(); bin-- > 0;) {
      from_[bin].free = from_[bin + 1].free + bins[bin].free;
      for (size_t item = 0; item < items.size(); ++item)
        from_[bin].slots[item] = from_[bin + 1].slots[item] + Fit(bin, item, bins[bin].free);
    }
  }

  std::optional<Packing> Run() && {
    bool advancing = true;
    for (int step = 0; step < kMostPackingSteps; ++step) {
      if (std::ranges::all_of(left_, [](int32_t count) { return count == 0; })) return std::move(packing_);
      if (advancing && RestCouldFit()) {
        packing_.emplace_back(items_.size());
        FillLastBin(0);
      } else if (packing_.empty()) {
        break;
      } else {
        advancing = RefillLastBin();
      }
    }
    return std::nullopt;
  }

 private:
  // What one bin and all after it have.
  struct Capacity {
    Resources free;
    std::vector<int32_t> slots;  // For each item, if it were the only one.
  };

  int32_t Fit(size_t bin, size_t item, const Resources& free) const {
    return (bins_[bin].takes >> item & 1U) != 0 ? TimesItFits(items_[item].requests, free, left_[item]) : 0;
  }

  bool RestCouldFit() const {
    const Capacity& capacity = from_[packing_.size()];
    Resources needed;
    for (size_t item = 0; item < items_.size(); ++item) {
      if (left_[item] > capacity.slots[item]) return false;
      needed += items_[item].requests.Times(left_[item]);
    }
    return !needed.FirstAbove(capacity.free) && !dead_ends_.contains(std::pair(packing_.size(), left_));
  }

  // Adds as many as fit of each item from `first` on.
  void FillLastBin(size_t first) {
    const size_t bin = packing_.size() - 1;
    Resources free = bins_[bin].free;
    for (size_t item = 0; item < items_.size(); ++item) {
      int32_t& count = packing_.back()[item];
      if (item >= first) {
        count = Fit(bin, item, free);
        left_[item] -= count;
      }
      free -= items_[item].requests.Times(count);
    }
  }

  // Takes one task out, and fills the bin up with later items. False, and the bin is given up, if every mix
  // has been tried.
  bool RefillLastBin() {
    std::vector<int32_t>& counts = packing_.back();
    // Fewer of the last item would only leave resources unused.
    left_.back() += std::exchange(counts.back(), 0);
    for (size_t item = items_.size() - 1; item-- > 0;) {
      if (counts[item] == 0) continue;
      --counts[item];
      ++left_[item];
      FillLastBin(item + 1);
      return true;
    }
    packing_.pop_back();
    dead_ends_.emplace(packing_.size(), left_);
    return false;
  }

  const std::vector<PackingItem>& items_;
  const std::vector<PackingBin>& bins_;
  std::vector<Capacity> from_;
  std::vector<int32_t> left_;  // Of each item.
  Packing packing_;
  // A number of bins that are used, and what is left then and does not fit into the others.
  absl::flat_hash_set<std::pair<size_t, std::vector<int32_t>>> dead_ends_;
};

}  // namespace

std::optional<Packing> Pack(const std::vector<PackingItem>& items, const std::vector<PackingBin>& bins) {
  return Packer(items, bins).Run();
}

int32_t TimesItFits(const Resources& requests, const Resources& free, int32_t most) {
  Amount times = most;
  requests.ForEach([&](const ResourceName& resource, Amount amount) {
    times = std::min(times, std::max<Amount>(0, free[resource]) / amount);
  });
  return static_cast<int32_t>(times);
}

}  // namespace basalt
