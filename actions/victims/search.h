#pragma once

// The victim search that every evicting action shares.
//
// A gang's minimum is assigned task by task. Each takes a node with free resources if there is one, counting
// those that are being released, and otherwise the node that is cheapest to clear in the whole cluster.
// Victims for the queue's limit follow. Then each victim is put back unless the gang needs its resources.
// Only if the whole minimum is assigned is anything evicted, and its tasks are then pipelined.

#include "actions/victims/index.h"

namespace basalt {

// Evicts for the job's minimum, or if it has that, for one more task. On failure `cycle` says
// why, and when it is worth trying again.
bool FindVictims(VictimIndex& index, CycleState& cycle, VictimPolicy&& policy);

// The same whatever is left of the action's budget, for a search that takes several calls.
bool FindVictimsNow(VictimIndex& index, CycleState& cycle, VictimPolicy&& policy);

// What each of the job's waiting tasks asks for at least, and what a search must find at least.
Resources LeastRequests(const Job& job);
Resources LeastNeeded(const Session& session, const Job& job);

// True if the action has used up its budget. The job's search is then due in the next session.
bool PutOff(const VictimIndex& index, CycleState& cycle);
// True if the limit on evictions allows none at present. `cycle` then says so.
bool WaitsForRateLimit(const Session& session, CycleState& cycle);

}  // namespace basalt
