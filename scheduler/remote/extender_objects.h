#pragma once

// Tasks, nodes and jobs as an extender expects them: Volcano's own structs under their Go field names. The
// Kubernetes objects inside have only what Basalt keeps of them.

#include "scheduler/base/json.h"
#include "scheduler/session/question.h"

namespace basalt::remote {

Json ExtenderTask(const PodFacts& pod);
Json ExtenderNode(const NodeFacts& node);
Json ExtenderJob(const JobFacts& job);

}  // namespace basalt::remote
