#pragma once

#include <string>
#include <vector>

#include "proto/basalt/api.pb.h"
#include "scheduler/explain/snapshot_scheduler.h"

namespace basalt::api {

// The remedies after which the job has started on a fork of the snapshot, in whole sentences and the simplest
// first.
std::vector<std::string> TryRemedies(const Call& call, SnapshotScheduler& snapshot, const Job& job,
                                     const v1::Explanation& explanation);

}  // namespace basalt::api
