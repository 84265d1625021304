#pragma once

// The checkpoint endpoint's requests and answers. docs/jobs/checkpoints.md is their reference.

#include <optional>
#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/objects.h"
#include "scheduler/server/http_server.h"

namespace basalt {

struct CheckpointReport {
  absl::Time time;     // Never in the future.
  bool dated = false;  // The caller gave the time.
  std::optional<std::string> path;
};

// Asks for the pod's request to save, once there is one other than `known` or `wait` has passed.
struct RequestPoll {
  absl::Duration wait;
  absl::Time known = kNever;
};

// Asks where the job's newest checkpoint is, unless it is older than `since`.
struct ResumeQuery {
  absl::Time since = absl::InfinitePast();
};

using CheckpointCall = std::variant<CheckpointReport, RequestPoll, ResumeQuery>;

absl::StatusOr<CheckpointCall> ParseCheckpointCall(const HttpServer::Request& request, absl::Time now);

HttpServer::Response ReportAnswer(const CheckpointReport& report);
HttpServer::Response PollAnswer(absl::Time requested);
HttpServer::Response ResumeAnswer(const StoredCheckpoint& checkpoint);
HttpServer::Response ErrorAnswer(const absl::Status& error);

}  // namespace basalt
