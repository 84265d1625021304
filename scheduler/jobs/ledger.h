#pragma once

// Turns what the pods are now into what has happened to them, by comparing them with the ledger.

#include <vector>

#include "scheduler/jobs/observed.h"

namespace basalt::jobs {

struct Incident {
  Event event = Event::kAny;
  Slot slot;
  int32_t exit_code = 0;
  bool excused = false;
};

// The first ledger of a Job. What an earlier controller has counted in the status is no news; what has ended
// since is.
Ledger OpenLedger(const Observed& observed);

// Brings the ledger up to date. An eviction is returned once; a failure for as long as its pod is there.
std::vector<Incident> UpdateLedger(const Observed& observed, Ledger& ledger);

// Whether the pod has no place in the Job: it is doomed, scaled away, or was still on its way when the Job
// was restarted. Ask after `UpdateLedger`.
inline bool IsStray(const Slot& slot, const Ledger& ledger) { return !ledger.known.contains(slot); }

}  // namespace basalt::jobs
