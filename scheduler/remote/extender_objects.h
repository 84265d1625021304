#pragma once

// Tasks, nodes and jobs as an extender expects them: Volcano's own structs under their Go field names. The
// Kubernetes objects inside have only what Basalt keeps of them.

#include "scheduler/kube/json.h"
#include "scheduler/session/question.h"

namespace basalt::remote {

kube::Json ExtenderTask(const PodFacts& pod);
kube::Json ExtenderNode(const NodeFacts& node);
kube::Json ExtenderJob(const JobFacts& job);

}  // namespace basalt::remote
