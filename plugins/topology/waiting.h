#pragma once

#include "scheduler/model/job.h"

namespace basalt::topology {

// `basalt.sh/topology-wait`, from the job or else from a pod.
extern const Setting<absl::Duration> kTopologyWait;

bool HasTopologyWait(const Job& job);

// Until then a soft `networkTopology` holds as if it were hard. It counts from the creation of the oldest pod
// that waits, so a restart does not prolong it.
absl::Time WaitsForTierUntil(const Job& job);

}  // namespace basalt::topology
