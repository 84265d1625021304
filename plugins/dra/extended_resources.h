#pragma once

// Containers that ask for a resource such as `nvidia.com/gpu`, on nodes where a DeviceClass backs it.

#include "plugins/dra/claims.h"
#include "plugins/dra/inventory.h"
#include "scheduler/model/refusal.h"

namespace basalt::dra {

// The claim that the scheduler has to make for the pod on this node. Its spec is null if it needs none.
struct ExtendedClaim {
  ObjectName name;
  std::shared_ptr<const ClaimSpec> spec;
  std::vector<DeviceChoice::Mapping> mappings;
};
ExtendedClaim ExtendedClaimOn(const Inventory& inventory, const PodInfo& pod, const Node& node);

// A node's allocatable includes its DRA devices. This checks what its device plugin has to give, where the
// pod would not get those.
Refusal CheckDevicePlugins(const Inventory& inventory, const PodInfo& pod, const Node& node, Horizon horizon);

}  // namespace basalt::dra
