#pragma once

// The resources of Ray's submitter are Basalt's choice and not the user's, so they yield to a LimitRange.

#include "absl/status/status.h"
#include "scheduler/base/json.h"

namespace basalt::jobs {

// Meeting a minimum or a maximum may break a ratio, and LimitRanges may contradict each other.
inline constexpr int kMostResizes = 3;

// Moves the CPU and memory of the pod's only container to the bounds that the refusal names. False if it
// names none. Reading them there takes no right to LimitRanges.
bool ResizeForLimitRange(const absl::Status& refusal, Json& pod);

}  // namespace basalt::jobs
