#pragma once

// A Job's `status.redeploy`.

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "scheduler/controllers/job/redeploy/options.h"

namespace basalt::jobs {

enum class DeployPhase : uint8_t {
  kRunning,
  kDeployFailed,
  kSavepointing,
  kRecovering,
  kSubmitting,
  kRollingBack
};

constexpr auto Spellings(DeployPhase) {
  return std::array{"Running", "DeployFailed", "Savepointing", "Recovering", "Submitting", "RollingBack"};
}

struct RedeployState {
  bool operator==(const RedeployState&) const = default;

  // Meanwhile the Job's policies do not apply, and its resources stay reserved.
  bool under_way() const { return phase >= DeployPhase::kSavepointing; }
  // `status.checkpoint` is the state to start from, and takes no reports: a rollback needs it unchanged.
  bool replacing() const { return phase >= DeployPhase::kSubmitting; }

  DeployPhase phase = DeployPhase::kRunning;
  absl::Time since;
  std::string message;
  Revision last_good;
  std::string attempt;   // The hash of the version that is being submitted, or that has failed.
  bool has_run = false;  // Some pod has, so there may be state to lose.
  std::string known;     // The fingerprint of `status.checkpoint` as it was when the Job was asked to save.
  std::optional<absl::Time> stop_asked_at;  // When the workload was told to save and stop, while it yet may.
  // It may have saved and stopped without saying where. No pod is made until there is state to start from.
  bool savepoint_lost = false;
  // Reports from before the present pods were ready may be of state that was abandoned.
  absl::Time settled_at = absl::InfinitePast();
  std::string flink_job;  // A JobManager that is stopping no longer tells it.
};

RedeployState DecodeRedeployState(JsonView wire);
Json EncodeRedeployState(const RedeployState& state);

}  // namespace basalt::jobs
