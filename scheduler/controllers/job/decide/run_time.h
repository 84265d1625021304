#pragma once

// A Job's run-time limit. The scheduler counts the time, on the PodGroup.

#include <optional>

#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

void WarnOfRunTimeSettings(const JobSpec& job, Changes& changes);

// Warns when the limit is near. Returns why the Job must be aborted, once it is reached.
std::optional<KubeEvent> FollowRunTime(const Observed& observed, Changes& changes);

}  // namespace basalt::jobs
