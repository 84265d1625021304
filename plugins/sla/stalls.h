#pragma once

// Gives up a reservation that keeps resources idle and does not drain.
//
// It is checked after `stall_timeout`, divided by the part of it that is idle: with a timeout of 2 hours, one
// that is half free is checked every 4. If none of the pods in its way has ended since the last check, it is
// given up. For a back-off that doubles each time, the job then waits for no pod as old as those, though it
// may reserve around younger ones. Such a reservation gets a timeout that doubles too, so that a gang still
// starts where all pods run for long.

#include "absl/container/flat_hash_map.h"
#include "plugins/sla/drain.h"
#include "plugins/sla/reservations.h"

namespace basalt {

// For a job with a draining reservation. True if it has stalled, and is to be released.
bool ReviewProgress(Session& session, CycleState& cycle, const DrainLimits& limits);

// For a job with none. Its reason names the pods that it has given up on, while it backs off.
void NoteNoReservation(Session& session, CycleState& cycle);

// The pods on which reservations have stalled. No job waits for one during that back-off, or each overdue
// gang in turn would keep the nodes idle for it. The jobs' records restore this after a restart.
class StalledPods {
 public:
  void Note(const Job& job, absl::Time now);
  LastingPods For(const Job& job, absl::Time now, const DrainLimits& limits);

 private:
  absl::flat_hash_map<std::string, absl::Time> until_;  // By UID.
};

}  // namespace basalt
