#pragma once

#include "scheduler/daemon/context.h"
#include "scheduler/daemon/status_writer.h"
#include "scheduler/loop/errand.h"
#include "scheduler/session/plan.h"

namespace basalt {

// Stores the beneficiary's hold, and only then marks and deletes the victims, so that a process which takes
// over knows whom the room is for. The cache is told of each victim that is spared after all.
Errand CarryOutEvictions(const Context& context, const StatusWriter& statuses, EvictionBatch batch);

}  // namespace basalt
