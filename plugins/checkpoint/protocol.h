#pragma once

#include "scheduler/model/job.h"
#include "scheduler/model/plugin_state.h"

namespace basalt {

// Whether the job has ever reported a checkpoint.
bool ReportsCheckpoints(const Job& job);

}  // namespace basalt
