#pragma once

#include "scheduler/daemon/context.h"

namespace basalt {

// One attempt. If it fails, a later plan brings the order again.
Errand CarryOutVolumeOrder(const Context& context, VolumeOrder order);

}  // namespace basalt
