#pragma once

#include "scheduler/executor/context.h"

namespace basalt {

// Puts `root`, `default` and `default_queue` in the cache, which must be in step, if it lacks them, so that
// no job waits for them. Unless `dry_run`, it also creates them. The name must outlive the process's loop.
void ProvideStandardQueues(const Context& context, absl::string_view default_queue, bool dry_run);

}  // namespace basalt
