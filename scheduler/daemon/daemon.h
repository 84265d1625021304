#pragma once

#include <stop_token>

#include "absl/status/status.h"
#include "scheduler/kube/auth/config.h"
#include "scheduler/server/options.h"

namespace basalt {

// Schedules the cluster on the calling thread. When a stop is requested it gives the writes under way a few
// seconds, hands back the Lease and returns OK. It returns an error if it cannot start or loses the Lease; an
// API server that is away is waited for.
absl::Status RunDaemon(const kube::ClusterConfig& cluster, const DaemonOptions& options,
                       const std::stop_token& stop);

}  // namespace basalt
