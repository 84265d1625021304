#pragma once

// An overdue job that waits for its own queue's quota must not keep idle what only other queues may use.

#include <vector>

#include "scheduler/session/session.h"

namespace basalt {

bool IsWithin(const Queue* queue, const Queue& level);

// The lowest queue over the job that `more` would take past a limit which is less than the cluster. May be
// null.
const Queue* FullQueueOf(const Session& session, const Job& job, const Resources& more);

// The job's pipelined tasks that keep more resources idle than `full` could use at present.
std::vector<Task*> TasksBeyondLimit(const Session& session, const Job& job, const Queue& full);

}  // namespace basalt
