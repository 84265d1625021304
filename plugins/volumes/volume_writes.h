#pragma once

// The two ways to have a claim bound, as Kubernetes' volume controller expects them. Each write fails if its
// object has changed since it was read.

#include "scheduler/model/storage.h"
#include "scheduler/session/plan.h"

namespace basalt {

ObjectRef RefTo(const ClaimInfo& claim);

Write ProvisionVolume(const ClaimInfo& claim, const Symbol& node);
Write BindVolume(const ClaimInfo& claim, const VolumeInfo& volume, const Symbol& node);

}  // namespace basalt
