#pragma once

#include "scheduler/executor/context.h"
#include "scheduler/session/plan.h"

namespace basalt {

// Sends a bind and sees it through: it ends with the pod bound or gone, or with the cache told that it is
// not. The pod keeps its node meanwhile, so a request that arrives late or twice overfills nothing.
void CarryOutBind(const Context& context, Bind bind);

}  // namespace basalt
