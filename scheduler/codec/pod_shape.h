#pragma once

#include "proto/k8s/core.pb.h"
#include "scheduler/model/shape.h"

namespace basalt::codec {

// What matters only for finding a node is left out unless `seeks_node`. A request that does not parse makes
// the shape `unsupported`.
Shape DecodeShape(const k8s::Pod& pod, bool seeks_node);

}  // namespace basalt::codec
