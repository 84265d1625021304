#pragma once

// Room that is being freed is kept for a job by seating its tasks as kHeld.
//
// A firm hold is stored with the job, and only a job that could have preempted the holder takes it. It ends
// when the holder is bound or gone, when the room is lost, or a minute after the room is free. Held tasks
// without one only keep their place in line for room that frees itself, and compete for it in each session.
//
// A reservation is a firm hold on room that is still in use. Its nodes and its queue are overbooked, so
// nothing takes the place of the pods that end.

#include "scheduler/session/session.h"

namespace basalt {

// Whether the hold has victims whose deletes are decided and not yet seen.
bool AwaitsDeletes(const Session& session, const Job& job);

// Makes the hold on the job's held tasks firm, and dismisses the victims, which are evicted already.
void HoldRoom(Session& session, Job& job, absl::Span<Task* const> victims);

// Makes the hold on the job's held tasks a reservation.
void ReserveRoom(Session& session, Job& job);
// Ends a hold of any kind.
void ReleaseRoom(Session& session, Job& job);
// Runs `attempt` as if the job had no reservation. The reservation stays unless that returns true.
bool WithoutReservation(Session& session, Job& job, absl::FunctionRef<bool()> attempt);

// In the tiers' order.
std::vector<Task*> HeldTasks(const Session& session, const Job& job);

// Whether the held tasks' nodes will take them once the leaving tasks have gone.
bool SeatsHold(Session& session, absl::Span<Task* const> tasks);

// Moves the held tasks whose seats no longer hold to other room. On failure some moves stay.
bool Reseat(Session& session, absl::Span<Task* const> tasks);

// Whether the tasks that the job has just placed have their nodes or their quota only once the hold's victims
// are gone. Binding them would end the hold, and the victims would stay.
bool NeedsVictimsGone(Session& session, Job& job);

// Places the held tasks whose room is free, if that gives the job its minimum.
void PlaceHeld(Session& session, Job& job);

// The steps of a session's opening, in their order.

// Seats the tasks that a stored hold names.
void RestoreHold(Session& session, Job& job);
// Stops counting on the room of pods that should have gone long ago, other than a hold's victims. Returns
// when to call it again.
absl::Time GiveUpOnStuckTasks(Session& session);
// Ends a hold that is not firm, or whose room is lost. Lets the victims go that are due.
void ReviewHold(Session& session, Visit& visit);
// Places the job if it can, and ends a hold that has been free for too long.
void UseHold(Session& session, Visit& visit);

}  // namespace basalt
