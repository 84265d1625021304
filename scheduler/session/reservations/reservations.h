#pragma once

// Room that is being freed is kept for a job by assigning its tasks as kPipelined.
//
// A firm hold is stored with the job, and only a job that could have preempted the holder takes it. It ends
// when the holder is bound or gone, when the room is lost, or a minute after the room is free. Pipelined
// tasks without one only keep their place in line for room that frees itself, and compete for it in each
// session.
//
// A reservation is a firm hold on room that is still in use. Its nodes and its queue are overbooked, so
// nothing takes the place of the pods that end.

#include "scheduler/session/session.h"

namespace basalt {

// Whether the hold has victims whose deletes are decided and not yet seen.
bool AwaitsDeletes(const Session& session, const Job& job);

// Makes the hold on the job's pipelined tasks firm, and dismisses the victims, which are evicted already.
void HoldRoom(Session& session, Job& job, absl::Span<Task* const> victims);

// Makes the hold on the job's pipelined tasks a reservation.
void ReserveRoom(Session& session, Job& job);
// Ends a hold of any kind.
void ReleaseRoom(Session& session, Job& job);
// Runs `attempt` as if the job had no reservation. The reservation stays unless that returns true.
bool WithoutReservation(Session& session, Job& job, absl::FunctionRef<bool()> attempt);

// In the tiers' order.
std::vector<Task*> PipelinedTasks(const Session& session, const Job& job);

// Whether the pipelined tasks' nodes will take them once the releasing tasks have gone.
bool AssignmentsHold(Session& session, absl::Span<Task* const> tasks);

// Moves the pipelined tasks whose assignments no longer hold to other room. On failure some moves stay.
bool Reassign(Session& session, absl::Span<Task* const> tasks);

// Whether the tasks that the job has just placed have their nodes or their quota only once the hold's victims
// are gone. Binding them would end the hold, and the victims would stay.
bool NeedsVictimsGone(Session& session, Job& job);

// Places the pipelined tasks whose room is free, if that gives the job its minimum.
void PlaceHeld(Session& session, Job& job);

// The steps of a session's opening, in their order.

// Assignments the tasks that a stored hold names.
void RestoreHold(Session& session, Job& job);
// Stops counting on the room of pods that should have gone long ago, other than a hold's victims. Returns
// when to call it again.
absl::Time GiveUpOnStuckTasks(Session& session);
// Ends a hold that is not firm, or whose room is lost. Lets the victims go that are due.
void ReviewHold(Session& session, CycleState& cycle);
// Places the job if it can, and ends a hold that has been free for too long.
void UseHold(Session& session, CycleState& cycle);

}  // namespace basalt
