#pragma once

// What is removed of a Job that no longer runs: Volcano's way, or by `deletionPolicy`.

#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

bool HasDeletionRule(const JobSpec& job, Phase outcome);

// `changes.status` is up to date, and its phase is not an active one.
void CleanUp(const Observed& observed, absl::Time now, Changes& changes);

}  // namespace basalt::jobs
