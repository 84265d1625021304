#pragma once

#include "scheduler/kube/json.h"

namespace basalt::flow {

// A JobTemplate's spec with a step's `patch.jobSpec` laid over it; docs/jobflow.md has the rules. Objects are
// merged, lists of named things are merged by name, and everything else is replaced. Nothing is removed.
kube::Json PatchJobSpec(kube::JsonView spec, kube::JsonView patch);

// Whether the patch says `queue: default` while the spec names another queue, which then stays.
bool IgnoresQueueOf(kube::JsonView spec, kube::JsonView patch);

}  // namespace basalt::flow
