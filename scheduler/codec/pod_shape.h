#pragma once

#include "proto/k8s/core.pb.h"
#include "scheduler/model/objects.h"
#include "scheduler/model/shape.h"

namespace basalt::codec {

// What matters only for finding a node is left out unless `may_seek_node`, as a pod that waits
// or could be moved does. A request that does not parse makes
// the shape `unsupported`.
Shape DecodeShape(const k8s::Pod& pod, bool may_seek_node);

std::vector<ResourceClaimUse> DecodeResourceClaims(const k8s::Pod& pod);

}  // namespace basalt::codec
