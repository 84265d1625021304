#pragma once

#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

// The value of the PodGroup's `kKeptRoomKey` during a redeploy: where each pod is, or last was.
std::string SlotsAnnotation(const Observed& observed);

}  // namespace basalt::jobs
