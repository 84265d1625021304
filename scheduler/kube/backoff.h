#pragma once

#include <algorithm>
#include <stop_token>

#include "absl/time/time.h"

namespace basalt::kube {

// Waits that double from `first` up to `longest`.
class Backoff {
 public:
  constexpr Backoff(absl::Duration first, absl::Duration longest)
      : first_(first), longest_(longest), next_(first) {}

  absl::Duration Next() {
    const absl::Duration wait = next_;
    next_ = std::min(next_ * 2, longest_);
    return wait;
  }
  void Reset() { next_ = first_; }

 private:
  absl::Duration first_;
  absl::Duration longest_;
  absl::Duration next_;
};

// Lengthens a wait by up to a fifth, so that those who failed together do not return together.
absl::Duration Jittered(absl::Duration wait);

// Returns false, early, if a stop is requested.
bool SleepFor(absl::Duration wait, const std::stop_token& stop);

}  // namespace basalt::kube
