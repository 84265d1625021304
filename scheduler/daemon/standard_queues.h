#pragma once

#include "scheduler/daemon/context.h"

namespace basalt {

// Puts `root` and `default` in the cache, which must be in step, if it lacks them, so that no job waits for
// them. Unless `dry_run`, it also creates them.
void ProvideStandardQueues(const Context& context, bool dry_run);

}  // namespace basalt
