#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "scheduler/model/job.h"
#include "scheduler/model/network_topology.h"

namespace basalt {

// What equivalent jobs have in common. They are waiting jobs that ask the same and were told the same, so
// when one of them cannot start, those behind it cannot either.
struct JobSignature {
  // What they ask.
  const Queue* queue = nullptr;
  Symbol ns;
  int32_t priority = 0;
  bool may_preempt = true;
  int32_t min_member = 0;
  int32_t missing = 0;
  std::optional<Resources> min_resources;
  Resources min_limits;
  std::optional<NetworkTopology> topology;
  size_t pods = 0;
  // Of each of their pods.
  const Shape* shape = nullptr;
  bool pods_may_preempt = true;
  absl::Duration run_limit;

  // What they were told, without its numbers.
  bool admitted = false;
  bool inadmissible = false;
  bool infeasible = false;
  PendingReason::Cause cause = PendingReason::Cause::kNone;
  std::vector<Refusal> refusals;  // The queue's, and the nodes'.
  const char* preemption = nullptr;
  bool eviction_deferred = false;
  bool over_quota = false;

  BASALT_HASHABLE(JobSignature, queue, ns, priority, missing, min_resources, shape, cause)
};

}  // namespace basalt
