#pragma once

#include <functional>
#include <memory>

#include "scheduler/session/plugin.h"

namespace basalt {

struct DrainLimits {
  int most_reservations = 0;
  absl::Duration timeout;        // After this, other nodes are chosen.
  absl::Duration stall_timeout;  // See `stalls.h`.
};

using DueTime = std::function<absl::Time(const Job&)>;  // Perhaps `kNever`.

// Keeps a large job from starving behind small ones, which would take each bit of resources as it comes free.
// It runs after `allocate` has placed the jobs that fit.
//
// 1. The overdue jobs, by priority and then by how long they are overdue, have nodes reserved for them as
//    those drain. One that finds none takes the nodes of those after it.
// 2. The idle part of those nodes is lent to jobs of a higher priority, and to those whose declared run time
//    ends before it is needed.
std::unique_ptr<Plugin> MakeOverdueAction(DrainLimits limits, DueTime due_at);

}  // namespace basalt
