#pragma once

#include "scheduler/model/objects.h"

namespace basalt {

inline bool HasEnded(const PodInfo& pod) {
  return pod.phase == PodPhase::kSucceeded || pod.phase == PodPhase::kFailed;
}

// It has neither ended nor been deleted.
inline bool IsLive(const PodInfo& pod) { return pod.deletion_deadline == kNever && !HasEnded(pod); }

// Another scheduler's pod, for which that scheduler has preempted on a node.
inline bool IsNominated(const PodInfo& pod) {
  return pod.group.empty() && pod.node.empty() && !pod.wait_status.nominated_node.empty() && IsLive(pod);
}

}  // namespace basalt
