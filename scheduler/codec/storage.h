#pragma once

#include "absl/status/statusor.h"
#include "scheduler/kube/transport/transport.h"
#include "scheduler/model/storage.h"

namespace basalt::codec {

// Each takes a Protobuf message without its envelope.
absl::StatusOr<ClaimInfo> DecodeClaim(absl::string_view bytes);
absl::StatusOr<VolumeInfo> DecodeVolume(absl::string_view bytes);
absl::StatusOr<StorageClassInfo> DecodeStorageClass(absl::string_view bytes);
absl::StatusOr<AttachLimits> DecodeCsiNode(absl::string_view bytes);

}  // namespace basalt::codec
