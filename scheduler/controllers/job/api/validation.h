#pragma once

#include "absl/status/status.h"
#include "scheduler/controllers/job/api/spec.h"

namespace basalt::jobs {

inline constexpr size_t kMostTasks = 128;

// Refuses a task that would cost too much to work with at all, even to clean up after.
absl::Status CheckSize(const TaskSpec& task);

// The first thing that is wrong, starting with its field. It repeats the definition's rules, because
// Volcano's definition has none, and adds those that CEL cannot express.
absl::Status Validate(const JobSpec& job);

}  // namespace basalt::jobs
