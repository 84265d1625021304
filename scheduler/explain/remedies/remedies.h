#pragma once

#include "proto/basalt/api.pb.h"
#include "scheduler/explain/snapshot_scheduler.h"

namespace basalt::api {

// Says what would let the job start, given the rest of its explanation. Every change to queues, quotas, nodes
// or the job is first made on a fork of the snapshot, and is offered only if the job then starts.
void AddRemedies(const Call& call, SnapshotScheduler& snapshot, const Job& job, v1::Explanation& explanation);

}  // namespace basalt::api
