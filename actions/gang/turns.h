#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/session/session.h"

namespace basalt {

// What becomes of the unschedulable jobs that freed resources are offered to.
enum class Offered : uint8_t { kStayAsleep, kJoinIn };

// Gives the best job of the best queue a turn, again and again, until no job wants another. `turn` says
// whether its job does. The job and its queue are ranked anew after each turn, which is how shares even out.
// The equivalent jobs that a job leads join in as they are needed.
void TakeTurns(Session& session, const std::vector<CycleState*>& cycles,
               absl::FunctionRef<bool(CycleState&)> turn, Offered offered = Offered::kStayAsleep);

}  // namespace basalt
