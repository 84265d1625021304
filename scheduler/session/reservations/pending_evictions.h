#pragma once

// The time between the choice of a hold's victims and their deletion.
//
// A victim whose job has a grace is asked to save, and goes once the job answers or the grace ends. The
// hold's other victims go with the last of those, so that none is lost if the room turns out not to be
// needed. Meanwhile all of them are kPendingEviction: their room counts as being freed, and they can be taken
// back.

#include "scheduler/session/session.h"

namespace basalt {

// For victims that are evicted already, and listed in the holder's hold.
void Dismiss(Session& session, Job& holder, absl::Span<Task* const> victims);

// A job that takes a holder's assignments takes its victims too, whose grace goes on. It spares those that it
// does not need at its next review.
void InheritVictims(Session& session, Job& heir, Job& holder);

// After a restart: the hold's victims that still run yield again.
void ResumeYielding(Session& session, Job& holder);

// Takes back the victims that are no longer needed, because other room has come free.
void SpareTheNeedless(Session& session, Job& holder);

// Has the plan delete the victims that are due. False if the hold must be given up, because one of them may
// no longer go, or the holder could not use their room.
bool ReviewYielding(Session& session, CycleState& cycle);

// Takes back the victims of holds that have ended.
void WithdrawOrphans(Session& session);

}  // namespace basalt
