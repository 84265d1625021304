#pragma once

#include "scheduler/model/objects.h"

namespace basalt {

inline bool HasEnded(const PodInfo& pod) {
  return pod.phase == PodPhase::kSucceeded || pod.phase == PodPhase::kFailed;
}

// It has neither ended nor been deleted.
inline bool IsLive(const PodInfo& pod) { return pod.deletion_deadline == kNever && !HasEnded(pod); }

}  // namespace basalt
