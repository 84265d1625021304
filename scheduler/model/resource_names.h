#pragma once

#include <cstddef>

#include "absl/status/statusor.h"
#include "scheduler/model/resources.h"

namespace basalt {

// In one pod or one minimum. Sums take time with the square of it.
inline constexpr size_t kMostResourceKinds = 64;

// For a name that a tenant wrote. Names are kept for good, so once there are very many, it takes only those
// that are known.
absl::StatusOr<ResourceName> AdmitResourceName(absl::string_view text);

}  // namespace basalt
