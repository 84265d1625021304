#pragma once

// Some things can be prepared only once a pod has a node, and no member of a gang may be bound before all can
// be. So such pods are allocated, and then pipelined instead of bound. The plan makes the plugins' writes,
// and a later session sees their result and checks the nodes once more.

#include "scheduler/session/session.h"

namespace basalt {

// At the opening: gives up the job's nodes if the allocations of one of its pipelined tasks have become
// useless.
void ReviewAllocations(Session& session, CycleState& cycle);

// The last step of a session.
void RunPreBind(Session& session);

}  // namespace basalt
