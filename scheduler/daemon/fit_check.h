#pragma once

#include <string>
#include <vector>

#include "scheduler/controllers/job/api/spec.h"
#include "scheduler/session/scheduler.h"

namespace basalt {

// Why the Job's minimum could not be placed even if every node were empty, ready and uncordoned. `pods` has
// one pod of each task.
//
// It tests only what is necessary, so it never refuses a Job that today's nodes could hold. An empty
// answer is no promise: affinity between pods, and how pods of different sizes pack, are left out.
std::string WhyItCannotFit(const Cluster& cluster, const Scheduler& scheduler,
                           const std::vector<std::string>& scheduler_names, const jobs::JobSpec& job,
                           const std::vector<Json>& pods);

}  // namespace basalt
