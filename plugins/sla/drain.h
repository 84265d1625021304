#pragma once

// Which nodes to let drain for a job, and when they will have.
//
// A pod ends by its `activeDeadlineSeconds`. One of Basalt's that declares none is taken to end some time,
// and another scheduler's never.

#include <optional>

#include "scheduler/session/session.h"

namespace basalt {

// Pipelines the job's minimum, on free resources and then on the nodes that will drain soonest. A
// pod that has run for `lasting` with no declared end is waited for only as a last resort. On failure it
// leaves no move behind.
bool PipelineOnDrainingNodes(Session& session, CycleState& cycle, absl::Duration lasting);

// The job needs its nodes no sooner than this, by the declared ends. None if they can no longer come
// free.
std::optional<absl::Time> NeededAt(Session& session, const Job& job);

}  // namespace basalt
