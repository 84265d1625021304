#pragma once

#include <deque>

#include "absl/time/time.h"

namespace basalt {

// Limits the victims in any minute. Victims that go together are never split: a set above the limit may go
// after a minute with none.
class EvictionRateLimiter {
 public:
  explicit EvictionRateLimiter(int per_minute) : per_minute_(per_minute) {}

  // The earliest time, from `now` on, at which so many may go. `kNever` when the limit is zero.
  absl::Time Permits(int victims, absl::Time now) const;
  void Record(int victims, absl::Time now);

 private:
  struct Batch {
    absl::Time forgotten_at;
    int victims = 0;
  };

  int per_minute_;
  std::deque<Batch> recent_;  // The oldest first.
};

}  // namespace basalt
