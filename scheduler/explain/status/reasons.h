#pragma once

// A job's `PendingReason` in words. They leave out numbers that change all the time, such as what is free,
// because each change costs a write to every waiting pod.

#include <string>

#include "scheduler/model/job.h"

namespace basalt {

// Whole sentences. Empty for `PendingReason::Cause::kNone`.
std::string Explain(const Job& job);

// The amounts and node rules behind that, as far as they stay the same while the job waits. Perhaps empty.
std::string ExplainNeeds(const Job& job);

// How many nodes each reason rules out, the scarcest resource first. A node counts for every resource that it
// lacks.
std::vector<std::pair<Refusal, int>> CountsByReason(const FitError& fit_error);

// What the job must get to take its next step: admission, its minimum, or one more pod.
Resources NextNeeds(const Job& job);

// Its node selector and required node affinity, in kubectl's spelling. Empty if it has neither.
std::string FormatNodeRules(const Shape& shape);

// For a task whose bind was refused: Volcano's message, which has no full stop.
std::string ExplainRefusedBind(const RetryState& retry);

// When time alone may end the wait. Perhaps `kNever`.
absl::Time NextTry(const PendingReason& reason);

}  // namespace basalt
