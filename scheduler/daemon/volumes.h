#pragma once

#include "scheduler/daemon/context.h"
#include "scheduler/daemon/feeds.h"

namespace basalt {

// Claims, volumes, storage classes and attach limits.
void AddStorageFeeds(Feeds& feeds, Cache& cache);

// One attempt. If it fails, a later plan brings the order again.
Errand CarryOutVolumeOrder(const Context& context, VolumeOrder order);

}  // namespace basalt
