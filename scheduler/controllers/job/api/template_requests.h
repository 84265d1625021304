#pragma once

#include "absl/status/status.h"
#include "scheduler/controllers/job/api/spec.h"

namespace basalt::jobs {

// Fills in the task's `requests` and `limits`, as they will be once the API server has made a pod of it.
absl::Status CountTemplate(TaskSpec& task);

}  // namespace basalt::jobs
