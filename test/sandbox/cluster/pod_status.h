#pragma once

// The statuses that a kubelet reports, as strategic merge patches of the pod's present one. All containers
// of a pod start and end together.

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/kube/json.h"

namespace basalt::sandbox {

kube::Json StartedStatus(kube::JsonView pod, absl::Time now);
kube::Json RestartedStatus(kube::JsonView pod, int exit_code, absl::Time now);
kube::Json EndedStatus(kube::JsonView pod, int exit_code, absl::Time now);
kube::Json RejectedStatus(absl::string_view reason, absl::string_view message);

int RestartCount(kube::JsonView pod);

// Absent if the object has no condition of that type.
kube::JsonView FindCondition(kube::JsonView object, absl::string_view type);

}  // namespace basalt::sandbox
