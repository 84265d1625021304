#pragma once

#include "absl/functional/function_ref.h"
#include "scheduler/session/session.h"

namespace basalt {

// Runs `step` without the draining reservations that the job's own reservation goes before.
//
// Those are the ones of lower priorities on its nodes. A job whose binds are being prepared goes before all
// that count on its nodes or its quota, since they were made while it seemed to be running.
void WithoutLowerDrains(Session& session, const Job& job, absl::FunctionRef<void()> step);

}  // namespace basalt
