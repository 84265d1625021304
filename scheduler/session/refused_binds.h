#pragma once

#include "scheduler/session/session.h"

namespace basalt {

// Sends the job's refused binds again when they are due, and gives up on them after a minute.
//
// A gang that has never had its minimum then does no work and only takes up resources, so its bound members
// are deleted if a controller will make them again and no veto protects one that runs, and it backs off.
// Otherwise only the refused pods back off.
void ReviewRefusedBinds(Session& session, CycleState& cycle);

// After the actions. Such a gang is also released if its other members have found no nodes a minute after the
// last bind, as when a crash has cost them their assignments. Two of them could else wait on each other for
// ever.
void ReleaseStrandedGangs(Session& session);

}  // namespace basalt
