#pragma once

// The victim search that every evicting action shares.
//
// A gang's minimum is assigned task by task. Each takes free room if there is any, counting room that is
// being freed, and otherwise the node that is cheapest to clear in the whole cluster. Victims for the queue's
// limit follow. Then each victim is put back unless the assignments need its room. Only if the whole minimum
// is assigned is anything evicted, and the room is then pipelined.

#include "actions/victims/policy.h"

namespace basalt {

// Makes room for the job's minimum, or if it has that, for one more task. On failure the cycle state says
// why, and when it is worth trying again.
bool FindVictims(Session& session, CycleState& cycle, VictimPolicy&& policy);

}  // namespace basalt
