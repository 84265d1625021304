#pragma once

#include "scheduler/session/session.h"

namespace basalt {

// Counts the pods of a deleted PodGroup or owner as releasing before each is deleted, so that nobody is
// evicted for resources that are a moment away. If a minute passes in which none of them is deleted, as when
// they were orphaned, they count as running again until the next one is.
void ReviewExpectedDeletion(Session& session, CycleState& cycle);

}  // namespace basalt
