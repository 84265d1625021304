#pragma once

// The defaults that scheduling reads, as the API server and the kubelet fill them in.

#include "proto/k8s/core.pb.h"

namespace basalt::manifests {

// Call it once the pod has its labels, since `matchLabelKeys` reads them. A second call changes nothing.
void ApplyDefaults(k8s::Pod& pod);
void ApplyDefaults(k8s::Node& node);

}  // namespace basalt::manifests
