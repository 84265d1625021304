#pragma once

// A claim that waits for its first consumer is bound only once its pod has a node, and no member of a gang
// may be bound before all can be. So such pods are placed, and then pipelined instead of bound: the plan
// orders their volumes, and a later session finds those bound and checks the assignments against them once
// more.

#include "scheduler/session/session.h"

namespace basalt {

// At the opening: gives up the assignments if a provisioner has just refused the node of one.
void ReviewVolumeHold(Session& session, CycleState& cycle);

// The last step of a session.
void AwaitVolumes(Session& session);

}  // namespace basalt
