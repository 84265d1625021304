#pragma once

#include "scheduler/session/framework.h"

namespace basalt {

// Refuses the nodes on which a task would be charged more than its requests, and more than its queue has
// left. Null if no node charges it more.
std::unique_ptr<NodeTest> TestCharges(const Cluster& cluster, const Framework& framework, const Task& task,
                                      QuotaLevel quota_level, Horizon horizon);

}  // namespace basalt
