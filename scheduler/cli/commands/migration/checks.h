#pragma once

// The checks of `basalt preflight` that look for what Volcano serves and Basalt would not.

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "scheduler/cli/commands/connection.h"

namespace basalt::commands {

enum class Grade : uint8_t { kOk, kWarning, kFailure };

using NoteFinding = absl::FunctionRef<void(Grade grade, std::string message, std::string fix)>;

// Jobs, CronJobs, JobFlows, PodGroups, pods and Queues, and the kinds that Basalt does not read.
absl::Status CheckLiveObjects(const Connection& cluster, NoteFinding note);

// The flags of Volcano's Deployments against those of Basalt's, and the conf of Volcano's webhook.
absl::Status CheckVolcanoSettings(const Connection& cluster, NoteFinding note);

}  // namespace basalt::commands
