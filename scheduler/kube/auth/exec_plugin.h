#pragma once

#include <stop_token>

#include "absl/status/statusor.h"
#include "scheduler/kube/auth/config.h"
#include "scheduler/kube/auth/credential.h"

namespace basalt::kube {

// Runs the plugin and reads the ExecCredential that it prints. Its standard error is ours, as with kubectl,
// since that is where plugins ask people to log in. No error quotes its arguments or its output.
absl::StatusOr<Credential> RunExecPlugin(const ExecPlugin& plugin, const std::stop_token& stop);

}  // namespace basalt::kube
