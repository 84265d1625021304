#pragma once

#include "absl/status/statusor.h"
#include "scheduler/base/json.h"
#include "scheduler/model/objects.h"

namespace basalt::codec {

// Reads `networkTopology` and `subGroupPolicy` of a PodGroup's spec. The error starts with the field.
absl::Status DecodeTopologyFields(JsonView json, GroupSpec& spec);

// From JSON text. A member that cannot be read has a `fault`, and matches nothing.
absl::StatusOr<HyperNodeInfo> DecodeHyperNode(absl::string_view text);

}  // namespace basalt::codec
