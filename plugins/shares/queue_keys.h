#pragma once

#include <vector>

#include "scheduler/model/cluster.h"

namespace basalt {

// The keys in `capability`, `deserved` and `guarantee`. They are sorted, and each comes once.
std::vector<ResourceName> KeysOf(const Queue& queue);
// Those that measure a part of another resource, such as `nvidia.com/gpu@H100`.
std::vector<ResourceName> PartialKeysOf(const Queue& queue);
std::vector<ResourceName> PartialKeysOf(const Cluster& cluster);

}  // namespace basalt
