#pragma once

#include <cstddef>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/time/clock.h"

namespace basalt {

// Lets each of many callers do a thing so many times in each period. Not thread-safe.
class RateLimiter {
 public:
  RateLimiter(int most, absl::Duration period) : most_(most), period_(period) {}

  // False if the caller has had its share.
  template <typename... Caller>
  bool Take(const Caller&... caller) {
    if (const absl::Time now = absl::Now(); absl::AbsDuration(now - began_) >= period_) {
      began_ = now;
      taken_.clear();
    }
    int& taken = taken_[absl::HashOf(caller...)];
    if (taken == most_) return false;
    ++taken;
    return true;
  }

 private:
  const int most_;
  const absl::Duration period_;
  absl::Time began_;
  absl::flat_hash_map<size_t, int> taken_;
};

}  // namespace basalt
