#pragma once

// The time between the choice of a reservation's victims and their deletion.
//
// A victim whose job has a grace period gets a notice, and is deleted once the job is ready or the notice
// ends. The other victims are deleted with the last of those, so that none is lost if it turns out not to be
// needed. Meanwhile all are kPendingEviction: their resources count as releasing, and they can be reprieved.

#include "scheduler/session/session.h"

namespace basalt {

// Reserves the nodes of the job's pipelined tasks, and begins to evict the victims, which are releasing
// already.
void BeginEviction(Session& session, Job& preemptor, absl::Span<Task* const> victims, EvictionCause cause);

// A job that takes another's reserved nodes takes over its victims too, whose notices go on. At its next
// review it reprieves those that it does not need.
void InheritVictims(Session& session, Job& new_preemptor, Job& preemptor);

// After a restart: the eviction of the victims that still run is pending again.
void ResumePendingEvictions(Session& session, Job& preemptor);

// Reprieves the victims that are no longer needed, because other resources have come free.
void ReprieveUnneeded(Session& session, Job& preemptor);

// Has the plan delete the victims that are due. False if the reservation must be given up, because one of
// them may no longer be evicted, or the preemptor could not use their resources.
bool ReviewPendingEvictions(Session& session, CycleState& cycle);

// Reprieves the victims of reservations that have ended.
void ReprieveOrphans(Session& session);

}  // namespace basalt
