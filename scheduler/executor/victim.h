#pragma once

#include <memory>
#include <string>

#include "scheduler/executor/context.h"
#include "scheduler/executor/eviction_in_flight.h"
#include "scheduler/kube/backoff.h"

namespace basalt {

// After this long the decision is too old to begin to act on, and a later session decides again.
inline constexpr absl::Duration kEvictionPatience = absl::Seconds(30);
inline constexpr absl::Duration kEvictionPoll = absl::Milliseconds(10);
inline constexpr kube::Backoff kEvictionBackoff(absl::Milliseconds(10), absl::Seconds(2));

// Whether a step of an eviction that failed in this way may succeed later.
bool WorthRetrying(const absl::Status& failure);

// Reads the pod, marks it and deletes it. After a failure it starts over, since the pod may have changed.
Detached Evict(const Context& context, Eviction victim, std::shared_ptr<EvictionInFlight> in_flight);

// As in "lost 4m10s of work since its last checkpoint".
std::string DescribeLoss(const Eviction& victim);

}  // namespace basalt
