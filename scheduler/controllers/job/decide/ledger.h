#pragma once

// Turns what the pods are now into what has happened to them, by comparing them with the ledger.

#include <vector>

#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

// The first ledger of a Job. What an earlier controller has counted in the status is no news; what has ended
// since is.
Ledger OpenLedger(const Observed& observed);

// Brings the ledger up to date. An eviction is returned once; a failure for as long as its pod is there.
// Nothing is returned while the spec has a fault, and all that was missed once it has none.
std::vector<Incident> UpdateLedger(const Observed& observed, absl::Time now, Ledger& ledger);

// Whether the pod has no place in the Job: it is doomed, scaled away, or was still on its way when the Job
// was restarted. Ask after `UpdateLedger`.
inline bool IsStray(const Slot& slot, const Ledger& ledger) { return !ledger.known.contains(slot); }

// How many pods of each task have succeeded and are gone, or going.
TaskCounts CollectedPods(const Ledger& ledger);

}  // namespace basalt::jobs
