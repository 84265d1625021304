#pragma once

// The statuses that a kubelet reports, as strategic merge patches of the pod's present one. All containers
// of a pod start and end together.

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/base/json.h"

namespace basalt::sandbox {

Json StartedStatus(JsonView pod, absl::Time now);
Json RestartedStatus(JsonView pod, int exit_code, absl::Time now);
Json EndedStatus(JsonView pod, int exit_code, absl::Time now);
Json RejectedStatus(absl::string_view reason, absl::string_view message);

int RestartCount(JsonView pod);

// Absent if the object has no condition of that type.
JsonView FindCondition(JsonView object, absl::string_view type);

}  // namespace basalt::sandbox
