#pragma once

#include <vector>

#include "absl/status/statusor.h"

namespace basalt::sandbox {

// Distinct loopback ports that were free a moment ago. Another program may still get to one first.
absl::StatusOr<std::vector<int>> FreeLoopbackPorts(int count);

// Has a new TCP socket listen on a free loopback port, and returns that port.
int ListenOnLoopback(int socket);

bool IsListeningOnLoopback(int port);

}  // namespace basalt::sandbox
