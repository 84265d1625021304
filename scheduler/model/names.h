#pragma once

#include "absl/strings/string_view.h"

// The names that more than one layer knows.
namespace basalt {

inline constexpr absl::string_view kHierarchyKey = "volcano.sh/hierarchy";
inline constexpr absl::string_view kNodeGroupLimitsKey = "volcano.sh/nodegroup-resource-limits";
inline constexpr absl::string_view kDefaultQueue = "default";
inline constexpr absl::string_view kRootQueue = "root";

inline constexpr absl::string_view kCooldownKey = "volcano.sh/cooldown-time";
inline constexpr absl::string_view kPreemptableKey = "volcano.sh/preemptable";
inline constexpr absl::string_view kTaskKey = "volcano.sh/task-spec";
// On a PodGroup: how many pods its job will have in all.
inline constexpr absl::string_view kReplicasKey = "basalt.sh/replicas";

}  // namespace basalt
