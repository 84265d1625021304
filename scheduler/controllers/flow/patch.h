#pragma once

#include "scheduler/base/json.h"

namespace basalt::flow {

// A JobTemplate's spec with a step's `patch.jobSpec` laid over it; docs/jobs/jobs.md has the rules. Objects
// are merged, lists of named things are merged by name, and everything else is replaced. Nothing is removed.
Json PatchJobSpec(JsonView spec, JsonView patch);

// Whether the patch says `queue: default` while the spec names another queue, which then stays.
bool IgnoresQueueOf(JsonView spec, JsonView patch);

}  // namespace basalt::flow
