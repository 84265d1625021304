#pragma once

#include "scheduler/executor/context.h"

namespace basalt {

// One attempt. If it fails, a later plan brings the order again.
Detached CarryOutVolumeOrder(const Context& context, VolumeOrder order);

}  // namespace basalt
