#pragma once

// What edited Queues or another conf would do to the jobs that exist.

#include <string>
#include <vector>

#include "proto/basalt/api.pb.h"
#include "scheduler/codec/manifests/documents.h"
#include "scheduler/explain/snapshot_scheduler.h"

namespace basalt::api {

bool IsQueue(JsonView manifest);

// Moves the Queues among the documents into the snapshot, as `kubectl apply` would.
absl::Status TakeQueues(std::vector<manifests::Document>& documents, SnapshotScheduler& snapshot,
                        std::vector<std::string>& warnings);

// Plays both on, and reports the starts and evictions that happen only in `changed`.
absl::Status CompareSettings(const Call& call, SnapshotScheduler& unchanged, SnapshotScheduler& changed,
                             v1::WhatIfResponse& response);

}  // namespace basalt::api
