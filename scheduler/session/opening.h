#pragma once

#include "scheduler/session/session.h"

namespace basalt {

// What comes before the actions, whatever the conf. For each job that is awake it takes over the stored
// state, sees to refused binds and holds, and finds out whether the actions may serve it.
//
// Returns when a session is next needed for the sake of no job in particular.
absl::Time OpenSession(Session& session);

// After a job's turn. Brings in the next of its equivalent jobs, if that one could get further, as if it had
// been through all that the representative has been through before this turn. Else null.
CycleState* AddNextEquivalent(Session& session, const CycleState& representative);

// The same for the queue's first unschedulable job that freed resources still fit, if it goes before `rival`.
CycleState* AddNextOffered(Session& session, const Queue& queue, const Job* rival);

}  // namespace basalt
