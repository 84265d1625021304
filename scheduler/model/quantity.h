#pragma once

#include <string>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "scheduler/model/resources.h"

namespace basalt {

// A Kubernetes quantity in thousandths, the precision that the API server stores. Kubernetes adds
// quantities before it rounds them to whole units, so sums are made in this type.
using Millis = absl::int128;

// Reads the whole grammar: `1.5`, `.5`, `+2`, `100m`, `5n`, `2Gi`, `1E`, `12e-3`. The result is rounded
// away from zero and saturates at the largest `Amount` of whole units. The error quotes the text.
absl::StatusOr<Millis> ParseQuantity(absl::string_view text);

// Rounds up to the resource's unit, saturating. Anything negative is zero.
Amount ToAmount(const ResourceName& name, Millis quantity);

// Both steps at once, for a value that is not summed. A negative quantity is an error.
absl::StatusOr<Amount> ParseAmount(const ResourceName& name, absl::string_view text);

bool IsInBytes(absl::string_view resource);

// The shortest usual spelling: `500m`, `2`, `4Gi`.
std::string FormatAmount(const ResourceName& name, Amount amount);

// For example `cpu 2, memory 4Gi, pods 1`, sorted by name.
std::string FormatResources(const Resources& resources);

}  // namespace basalt
