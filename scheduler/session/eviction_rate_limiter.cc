#include "scheduler/session/eviction_rate_limiter.h"

#include <algorithm>
#include <ranges>

#include "scheduler/model/objects.h"

namespace basalt {

absl::Time EvictionRateLimiter::Permits(int victims, absl::Time now) const {
  if (victims == 0) return now;
  if (per_minute_ <= 0) return kNever;
  int total = victims;
  for (const auto& batch : std::views::reverse(recent_)) {
    total += batch.victims;
    if (total > per_minute_) return std::max(now, batch.forgotten_at);
  }
  return now;
}

void EvictionRateLimiter::Record(int victims, absl::Time now) {
  while (!recent_.empty() && recent_.front().forgotten_at <= now) recent_.pop_front();
  if (victims > 0) recent_.push_back({now + absl::Minutes(1), victims});
}

}  // namespace basalt
