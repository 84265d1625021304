#pragma once

// How far a Job's pods have got.

#include <optional>
#include <set>
#include <string>

#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

// Fills in the counts of `status`, whose expectations must be up to date.
void CountPods(const JobPods& pods, JobStatus& status);

// How many pods of each task are ready or have succeeded.
TaskCounts ReadyPods(const JobPods& pods, const Expectations& expectations);

// The tasks that still wait for their `dependsOn`.
std::set<std::string> BlockedTasks(const Observed& observed, const JobStatus& status);

struct Outcome {
  Phase phase = Phase::kCompleted;  // Or `kFailed`.
  KubeEvent why;
};

// Nothing while the Job has more to do.
std::optional<Outcome> Judge(const JobSpec& job, const JobStatus& status,
                             const std::set<std::string>& blocked);

}  // namespace basalt::jobs
