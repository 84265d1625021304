#pragma once

// A job's pipelined tasks, from one session to the next.
//
// With a reservation they keep their nodes, and only a job that could have preempted theirs takes those. It
// ends when they are bound or gone, when the nodes no longer suit them, or a minute after the nodes came
// free. Without one they only keep their turn for resources that are being released anyway, and compete for
// those in each session.

#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/session/session.h"

namespace basalt {

// In the tiers' order.
std::vector<Task*> PipelinedTasks(const Session& session, const Job& job);

// Whether the tasks' nodes will take them once the releasing tasks have gone.
bool AssignmentsHold(Session& session, absl::Span<Task* const> tasks);

// Moves those of a job's pipelined tasks that their nodes will not take to other nodes. On failure some moves
// stay.
bool Reassign(Session& session, absl::Span<Task* const> tasks);

// Allocates the pipelined tasks whose nodes are free, if that gives the job its minimum.
void AllocatePipelined(Session& session, Job& job);

// Takes the job's pipelined tasks off their nodes, and ends its reservation if it has one.
void ReleaseReservation(Session& session, Job& job);

// Runs `attempt` as if the job had no draining reservation. That stays unless `attempt` returns true.
bool WithoutDrain(Session& session, Job& job, absl::FunctionRef<bool()> attempt);

// Whether the reservation has victims whose deletes are decided and not yet seen.
bool AwaitsDeletes(const Session& session, const Job& job);

// Whether the tasks that the job has just been allocated have their nodes or their quota only once its
// victims are gone. Binding them would end the reservation, and the victims would stay.
bool NeedsVictimsGone(Session& session, Job& job);

// The steps of a session's opening, in their order.

// Takes over the reservation that is stored on the job's PodGroup.
void RestoreReservation(Session& session, Job& job);

// Stops counting on the resources of pods that should have gone long ago, other than a reservation's victims.
// Returns when to call it again.
absl::Time GiveUpOnStuckTasks(Session& session);

// Takes pipelined tasks off their nodes unless a reservation still holds. Evicts the victims that are due.
void ReviewReservation(Session& session, CycleState& cycle);

// Allocates the job's tasks if it can, and ends a reservation that has been free for too long.
void UseReservation(Session& session, CycleState& cycle);

// Whether all its pods are pipelined, and its victims are being deleted from those very nodes.
bool WaitsOnlyForOwnNodes(const Session& session, const Job& job);

}  // namespace basalt
