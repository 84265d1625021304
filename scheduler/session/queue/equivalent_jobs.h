#pragma once

// Which waiting jobs can stand for others. `SchedulingQueue` says what follows from it.

#include <optional>

#include "scheduler/model/job_signature.h"
#include "scheduler/session/conf/profile.h"

namespace basalt {

// None of its pods has had a node, and nothing in its past sets it apart.
bool WaitsPlainly(const Job& job);

// Of a job that has just been tried. Unset if it has to be tried for itself next time.
std::optional<JobSignature> SignatureOf(const Job& job, const Hooks& hooks);

// Whether the equivalent jobs behind a job that has had its turn would get no further than it did.
bool FailsForEquivalents(const SessionView& view, const Job& representative, const Job& next_equivalent,
                         const Hooks& hooks);

}  // namespace basalt
