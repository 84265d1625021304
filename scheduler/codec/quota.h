#pragma once

#include "absl/status/statusor.h"
#include "scheduler/model/objects.h"

namespace basalt::codec {

// From Protobuf. A quota with scopes limits nothing, since a PodGroup does not show whether its pods are in
// them.
absl::StatusOr<QuotaInfo> DecodeQuota(absl::string_view bytes);

}  // namespace basalt::codec
