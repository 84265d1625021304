#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "scheduler/kube/client.h"

namespace basalt {

// Asks the API server whether `authorization`, a header's value, is a bearer token that it accepts. Blocks.
absl::Status ReviewToken(kube::Client& client, absl::string_view authorization);

}  // namespace basalt
