#pragma once

// What reports count as GPUs.

#include <optional>

#include "scheduler/model/resources.h"

namespace basalt {

// One card can appear under several names. This is the one that comes closest to counting cards: a device
// plugin's or a DRA class's whole devices, else partitions, else shares.
std::optional<ResourceName> GpuResourceOf(const Resources& resources);

// No more than a million, so that sums stay small whatever a pod asks for.
int32_t CountGpus(const Resources& resources);

}  // namespace basalt
