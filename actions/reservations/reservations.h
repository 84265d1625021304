#pragma once

// What keeps a large job from starving behind small ones, which would take each piece of room as it frees.

#include "scheduler/session/session.h"

namespace basalt {

// For after the jobs that fit have been placed. It does nothing unless a plugin limits how long jobs wait.
//
// 1. The overdue jobs, by priority and then by how long they are overdue, get nodes pipelined for them as
// those drain.
//    One that finds none takes the nodes of those after it.
// 2. The idle part of those nodes is lent to jobs whose declared run time ends before it is needed.
void ServeOverdueJobs(Session& session);

}  // namespace basalt
