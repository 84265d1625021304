#pragma once

// What Basalt asks a Flink JobManager, and what its answers mean. They come from a user's pod, so nothing in
// them is trusted.

#include <optional>
#include <string>

#include "scheduler/controllers/job/api/status.h"

namespace basalt::jobs {

// What to find out, and to bring about, at one JobManager.
struct FlinkQuery {
  enum class Start : uint8_t { kNothing, kSave, kSaveAndStop };

  bool operator==(const FlinkQuery&) const = default;

  std::string pod_uid;
  std::string ip;
  int32_t port = 0;
  std::string job;                // As the status has it. Nothing is triggered on another.
  std::string trigger;            // The id of the savepoint that is wanted, if any. Flink takes each id once.
  Start start = Start::kNothing;  // What to do if Flink does not know that id.
  bool urgent = false;            // A redeploy is waiting for the answer.
};

struct FlinkJob {
  bool operator==(const FlinkJob&) const = default;

  std::string id;
  std::string state;
  bool working = false;  // All its tasks have restored their state.
};

// Exactly one of the two is set.
struct SavepointResult {
  bool operator==(const SavepointResult&) const = default;

  std::string path;
  std::string failure;
};

// What has been learnt from one JobManager.
struct FlinkReport {
  bool operator==(const FlinkReport&) const = default;

  std::string pod_uid;
  absl::Time asked_at;  // When the last look began.
  std::string error;    // Why that look is incomplete.
  FlinkJob job;
  std::optional<bool> high_availability;  // Absent until its configuration has been read.
  Checkpoint checkpoint;                  // The newest that will outlive the job.
  std::string trigger;                    // The last savepoint to have ended, and how.
  SavepointResult savepoint;
};

// Of /jobs/overview. Nothing if it lists none.
std::optional<FlinkJob> ReadFlinkJob(JsonView overview);
// Whether a setting turns high availability on or off. Nothing if it is about something else.
std::optional<bool> ReadHighAvailability(absl::string_view key, absl::string_view value);
// Of /jobmanager/config.
bool HasHighAvailability(JsonView config);
// Of /jobs/<id>/checkpoints/config. Unless it does, Flink deletes its checkpoints as the JobManager stops.
bool RetainsCheckpoints(JsonView config);
// Of /jobs/<id>/checkpoints.
Checkpoint ReadFlinkCheckpoint(JsonView checkpoints, bool retained, absl::Time now);
// Of /jobs/<id>/savepoints/<trigger>. Nothing while it is in progress.
std::optional<SavepointResult> ReadSavepoint(JsonView operation);
// The gist of an answer that is no success.
std::string ReadFlinkError(int code, JsonView body);

// Whether the text has the form of Flink's ids, and so is safe in a URL.
bool IsFlinkId(absl::string_view text);

}  // namespace basalt::jobs
