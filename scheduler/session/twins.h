#pragma once

// Which waiting jobs can stand for others. `Agenda` says what follows from it.

#include <optional>

#include "scheduler/model/likeness.h"
#include "scheduler/session/policy.h"

namespace basalt {

// Of a job that has just been tried. Unset if it has to be tried for itself next time.
std::optional<Likeness> LikenessOf(const Job& job, const Hooks& hooks);

// Whether the twins behind a job that has had its turn would get no further than it did.
bool FailsForItsTwins(const SessionView& view, const Job& leader, const Job& follower, const Hooks& hooks);

}  // namespace basalt
