#pragma once

#include "scheduler/daemon/context.h"
#include "scheduler/daemon/status_writer.h"
#include "scheduler/session/plan.h"

namespace basalt {

// The cause of a batch that an earlier process had begun. It is never called off.
inline constexpr char kResumed[] = "resumed";

// Stores the beneficiary's hold, and only then marks and deletes the victims, so that a process which takes
// over knows whom the room is for. The cache is told of each victim that is spared after all.
void CarryOutEvictions(const Context& context, const StatusWriter& statuses, EvictionBatch batch);

// Stores the holds whose victims are saving, ahead of any status, so that a restart does not renew their
// grace.
void StoreWaitingHolds(const Context& context, const StatusWriter& statuses, const std::vector<JobKey>& jobs);

// As in "lost 4m10s of work since its last checkpoint".
std::string DescribeLoss(const Eviction& victim);

}  // namespace basalt
