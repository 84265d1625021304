#pragma once

// Placing jobs on resources that are free, or about to be. `allocate` and `backfill` differ only in which
// tasks they serve.

#include <vector>

#include "scheduler/session/session.h"

namespace basalt {

enum class Workload : uint8_t {
  kWithRequests,  // And the best-effort tasks that their gangs need.
  kBestEffort,
};

// 1. Gangs that are partly bound get the rest of their minimum, since their bound members do no work until
// then.
// 2. Queues take turns within their shares. A turn places a gang's minimum, or one task beyond it.
// 3. What is left is lent to the queues that want more.
void PlaceJobs(Session& session, Workload workload);

// A second chance, on resources that are free for these jobs alone. One that fails keeps the reason that it
// has.
void PlaceInLentResources(Session& session, const std::vector<CycleState*>& cycles);
// The same for the rest of one gang's minimum, and no more.
void CompleteInLentResources(Session& session, CycleState& cycle);

}  // namespace basalt
