#pragma once

// Keeps autoscalers from adding more nodes than a queue could use.
//
// Under a capability of 8 GPUs, each of ten waiting pods of 8 would be helped by a node, but one node is all
// that the queue can use. So only the first is `Unschedulable`.

#include <vector>

#include "scheduler/model/cluster.h"

namespace basalt {

// Sets `Task::within_capability`, and returns the jobs in which that changed. Call it between sessions.
std::vector<JobKey> MarkWithinCapability(Cluster& cluster);

}  // namespace basalt
