#pragma once

// How far a Job's pods have got.

#include <optional>
#include <set>
#include <string>

#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

// Fills in the counts of `status`, whose ledger is up to date.
void CountPods(const Members& pods, JobStatus& status);

// How many pods of each task are ready or have succeeded.
TaskCounts ReadyPods(const Members& pods, const Ledger& ledger);

// The tasks that `dependsOn` holds back.
std::set<std::string> HeldTasks(const Observed& observed, const JobStatus& status);

struct Outcome {
  Phase phase = Phase::kCompleted;  // Or `kFailed`.
  Note why;
};

// Nothing while the Job has more to do.
std::optional<Outcome> Judge(const JobSpec& job, const JobStatus& status, const std::set<std::string>& held);

}  // namespace basalt::jobs
