#pragma once

#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

// The Job controller, as a function. It needs no history but the status, so a new process decides as the old
// one would have.
Changes Decide(const Observed& observed, absl::Time now);

}  // namespace basalt::jobs
