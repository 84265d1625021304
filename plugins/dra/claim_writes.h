#pragma once

// The writes of the DRA protocol. Each applies only to the version of the claim that it was made from.

#include "plugins/dra/claims.h"
#include "plugins/dra/inventory.h"
#include "scheduler/session/plan.h"

namespace basalt::dra {

// Without it kube-controller-manager would never release the devices.
Write AddFinalizer(const ResourceClaimInfo& claim);

// Also sets the allocation, if the claim has none.
Write Reserve(const Inventory& inventory, const ResourceClaimInfo& claim, const ClaimAllocation& allocation,
              const std::vector<const Task*>& tasks);

// Takes those out of `reservedFor`. If none is left, the claim loses its devices.
Write Unreserve(const ResourceClaimInfo& claim, const std::vector<std::string>& uids);

Write CreateExtendedClaim(const PodInfo& pod, const DeviceChoice::OfClaim& claim);
// Tells the kubelet which claim serves the pod's extended resources. An empty name says that none does.
Write NameExtendedClaim(const PodInfo& pod, const Symbol& name,
                        const std::vector<DeviceChoice::Mapping>& mappings);

}  // namespace basalt::dra
