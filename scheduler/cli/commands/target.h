#pragma once

// The names by which users point at a job.

#include <string>

#include "scheduler/cli/commands/connection.h"

namespace basalt::commands {

// A Job, a pod or a PodGroup. `target` is NAME or KIND/NAME, and any other kind means the PodGroup of that
// workload.
absl::StatusOr<Json> FindTarget(const Connection& cluster, const std::string& target);

// The name of its PodGroup.
std::string GroupOf(JsonView object);

// What `FindTarget` takes for this PodGroup, such as `statefulset/notebook`. Empty if a Job owns it.
std::string TargetOf(JsonView group);

}  // namespace basalt::commands
