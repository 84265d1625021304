#pragma once

// How claims, volumes and classes stand to each other and to nodes, by Kubernetes' rules.

#include "scheduler/model/objects.h"
#include "scheduler/model/storage.h"

namespace basalt {

// Whether a free volume could be bound to the claim.
bool Satisfies(const VolumeInfo& volume, const ClaimInfo& claim);

// By its node affinity.
bool Reaches(const VolumeInfo& volume, const NodeInfo& node);
// By its zone and region labels. A node that has none is in every zone.
bool InZoneOf(const VolumeInfo& volume, const NodeInfo& node);

bool ProvisionsOn(const StorageClassInfo& storage_class, const NodeInfo& node);

}  // namespace basalt
