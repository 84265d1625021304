#pragma once

// These kinds are read as JSON, since a driver's opaque configuration is JSON and must be copied as it is.

#include "absl/status/statusor.h"
#include "scheduler/model/devices.h"

namespace basalt::codec {

// The error starts with the field.
absl::StatusOr<SliceInfo> DecodeSlice(absl::string_view text);
absl::StatusOr<DeviceClassInfo> DecodeDeviceClass(absl::string_view text);
// What is wrong with the spec becomes its `fault`, since the claim may have devices all the same.
absl::StatusOr<ResourceClaimInfo> DecodeResourceClaim(absl::string_view text);
absl::StatusOr<ClaimTemplateInfo> DecodeClaimTemplate(absl::string_view text);

}  // namespace basalt::codec
