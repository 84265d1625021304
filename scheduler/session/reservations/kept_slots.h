#pragma once

#include "scheduler/session/session.h"

namespace basalt {

// Keeps a job's resources between the end of a pod and the creation of its replacement, when there is no task
// to pipeline. The slot is then vacant, and counts by itself. The replacement gets it as an ordinary
// reservation, once the job's new pods have the resources to start.
//
// For a session's opening, before anything is placed.
void ReviewKeptSlots(Session& session, CycleState& cycle);

}  // namespace basalt
