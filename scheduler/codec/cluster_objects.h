#pragma once

// The built-in kinds other than pods, from Protobuf messages without their envelope.

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "scheduler/model/objects.h"

namespace basalt::codec {

// An amount that does not parse counts as none.
absl::StatusOr<NodeInfo> DecodeNode(absl::string_view bytes);

absl::StatusOr<PriorityClassInfo> DecodePriorityClass(absl::string_view bytes);

absl::StatusOr<BudgetInfo> DecodeBudget(absl::string_view bytes);

absl::StatusOr<NamespaceInfo> DecodeNamespace(absl::string_view bytes);

}  // namespace basalt::codec
