#pragma once

#include "scheduler/model/cluster.h"

namespace basalt {

// For a change to `changed`, a task that is or was on the node. A preemptor that waits for its victims hears
// only of its own nodes, or each of a thousand evictions would wake a thousand preemptors.
inline void WakeJobsPipelinedOn(Cluster& cluster, const Node* node, const Task& changed) {
  if (node == nullptr || node->usage.pipelined.total().empty()) return;
  for (const Task* task : node->tasks) {
    if (task->state == TaskState::kPipelined && task->job != changed.job)
      cluster.scheduling_queue().Activate(*task->job);
  }
}

}  // namespace basalt
