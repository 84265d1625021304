#pragma once

#include "scheduler/session/session.h"

namespace basalt {

// Sends the job's refused binds again when they are due, and gives up on them after a minute.
//
// A gang that has never had its minimum then does no work and only takes up room, so its bound members are
// deleted if a controller will make them again, and it backs off. Otherwise only the refused pods back off.
void ReviewRefusedBinds(Session& session, Visit& visit);

}  // namespace basalt
