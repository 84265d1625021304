#pragma once

// Which nodes to let drain for a job, and when they will have.
//
// A pod ends by its `activeDeadlineSeconds`. One of Basalt's that declares none is taken to end some time,
// and another scheduler's never.

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "scheduler/session/session.h"

namespace basalt {

// Which pods are unlikely to end soon.
struct LastingPods {
  // One that has run for this long with no declared end is waited for only as a last resort.
  absl::Duration timeout;
  // One that ran at this time, and declares no end within `timeout`, is not waited for at all.
  absl::Time not_waited_for = absl::InfinitePast();
  // Nor is one of these, by UID, on which some job's reservation has stalled.
  absl::flat_hash_set<std::string> stalled;
};

// Pipelines the job's minimum, on free resources and then on the nodes that will drain soonest. On failure it
// leaves no move behind.
bool PipelineOnDrainingNodes(Session& session, CycleState& cycle, const LastingPods& lasting);

// The pods that must end before the job's pipelined tasks can be bound, and that declare no end within
// `timeout`: those on its nodes, and those that fill its queue. The oldest comes first.
std::vector<const Task*> PodsInTheWay(Session& session, const Job& job, absl::Duration timeout);

// The part of what is reserved for the job that is free already, in the resource of which the least is.
double IdleShare(const Session& session, const Job& job);

// The job needs its nodes no sooner than this, by the declared ends. None if they can no longer come
// free.
std::optional<absl::Time> NeededAt(Session& session, const Job& job);

}  // namespace basalt
