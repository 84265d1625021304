#pragma once

#include "absl/strings/string_view.h"

// Volcano's names that more than one layer knows.
namespace basalt {

inline constexpr absl::string_view kRootQueue = "root";

inline constexpr absl::string_view kCooldownKey = "volcano.sh/cooldown-time";
inline constexpr absl::string_view kPreemptableKey = "volcano.sh/preemptable";
inline constexpr absl::string_view kTaskKey = "volcano.sh/task-spec";

}  // namespace basalt
