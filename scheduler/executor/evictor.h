#pragma once

#include <memory>
#include <vector>

#include "scheduler/executor/context.h"
#include "scheduler/executor/eviction_in_flight.h"
#include "scheduler/executor/status_writer.h"
#include "scheduler/session/plan.h"

namespace basalt {

// Carries out batches of evictions. The victims of one go together or not at all, and the cache is told of
// each that is spared after all. It belongs to the loop's thread.
class Evictor {
 public:
  Evictor(const Context& context, const StatusWriter& statuses) : context_(context), statuses_(statuses) {}

  // Takes all the batches of one plan. For each, the beneficiary's reservation is stored, so that a process
  // which takes over knows whom the resources are for. It then waits until what the plan took for done is
  // done: other evictions from the beneficiary's nodes, and its own binds. Only then are the victims marked
  // and deleted.
  void CarryOut(std::vector<EvictionBatch> batches);

 private:
  void EvictForPreemptor(const std::shared_ptr<EvictionInFlight>& in_flight);

  const Context& context_;
  const StatusWriter& statuses_;
  std::vector<std::shared_ptr<const EvictionInFlight>> undecided_;
};

// Stores the holds whose victims are saving, ahead of any status, so that a restart does not renew their
// grace.
void StoreWaitingReservations(const Context& context, const StatusWriter& statuses,
                              const std::vector<JobKey>& jobs);

}  // namespace basalt
