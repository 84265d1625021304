#pragma once

#include <memory>
#include <vector>

#include "scheduler/daemon/context.h"
#include "scheduler/daemon/status_writer.h"
#include "scheduler/session/plan.h"

namespace basalt {

// The cause of a batch that an earlier process had begun. It is never called off.
inline constexpr char kResumed[] = "resumed";

// Carries out batches of evictions. The victims of one go together or not at all, and the cache is told of
// each that is spared after all. It belongs to the loop's thread.
class Evictor {
 public:
  struct Occasion;

  Evictor(const Context& context, const StatusWriter& statuses) : context_(context), statuses_(statuses) {}

  // Waits until what the plan took for done is done: earlier evictions from the beneficiary's nodes, and its
  // own binds. Then stores its hold, so that a process which takes over knows whom the room is for. Only
  // then does it mark and delete the victims.
  void CarryOut(EvictionBatch batch);

 private:
  const Context& context_;
  const StatusWriter& statuses_;
  std::vector<std::weak_ptr<const Occasion>> undecided_;
};

// Stores the holds whose victims are saving, ahead of any status, so that a restart does not renew their
// grace.
void StoreWaitingHolds(const Context& context, const StatusWriter& statuses, const std::vector<JobKey>& jobs);

// As in "lost 4m10s of work since its last checkpoint".
std::string DescribeLoss(const Eviction& victim);

}  // namespace basalt
