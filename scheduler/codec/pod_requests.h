#pragma once

#include "absl/status/statusor.h"
#include "proto/k8s/core.pb.h"
#include "scheduler/model/resources.h"

namespace basalt::codec {

struct PodRequests {
  Resources requests;
  Resources scoring_padding;  // As in `Shape`.
};

// What Kubernetes counts a pod as asking for. For each resource that is the larger of
//
//   - its containers plus its sidecars, and
//   - each other init container plus the sidecars that start before it,
//
// unless the pod has a request of its own; then its overhead and one pod slot are added. A container or pod
// that is being resized counts with the larger of what it has and what it wants. The error names the field.
absl::StatusOr<PodRequests> CountRequests(const k8s::Pod& pod);

bool IsSidecar(const k8s::Container& init_container);

}  // namespace basalt::codec
