#pragma once

#include <vector>

#include "scheduler/model/cluster.h"
#include "scheduler/model/kept_room.h"

namespace basalt {

// A waiting pod of a redeploy, and the assignment that is kept for it.
struct Successor {
  const Task* task = nullptr;
  const KeptSeat* seat = nullptr;
  bool seat_is_taken = false;  // By its stand-in.
};

// Whether the job's new pods have the resources to start, in their assignments or elsewhere. If they do not,
// giving up the assignments would only leave a rollback without room. It goes by requests alone, and errs
// towards yes.
bool SuccessorsHaveRoom(const Cluster& cluster, const Job& job, std::vector<Successor> successors);

}  // namespace basalt
