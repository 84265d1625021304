#pragma once

// A JobFlow's status, in Volcano's format. It is the only record that a step has run, once its Job is gone.

#include <map>
#include <string>
#include <vector>

#include "scheduler/controllers/job/api/status.h"

namespace basalt::flow {

enum class FlowPhase : uint8_t { kNew, kPending, kRunning, kSucceed, kFailed };

constexpr auto Spellings(FlowPhase) { return std::array{"", "Pending", "Running", "Succeed", "Failed"}; }

// A time that a Job spent in one phase.
struct Period {
  bool operator==(const Period&) const = default;

  jobs::Phase phase = jobs::Phase::kNew;
  absl::Time start = absl::InfinitePast();
  absl::Time end = absl::InfinitePast();
};

// What was last seen of a step's Job. A time that is not known is the infinite past.
struct StepStatus {
  bool operator==(const StepStatus&) const = default;

  jobs::Phase phase = jobs::Phase::kNew;
  absl::Time start = absl::InfinitePast();
  absl::Time end = absl::InfinitePast();
  int32_t restarts = 0;
  std::vector<Period> history;
  std::string running_duration;
  std::map<std::string, jobs::PodCounts> tasks;
};

struct FlowStatus {
  bool operator==(const FlowStatus&) const = default;

  FlowPhase phase = FlowPhase::kNew;
  std::string reason;  // Why it has failed, or what keeps a step from starting.
  std::string message;
  std::map<std::string, StepStatus> jobs;  // By the Job's name. A step that is here is never started again.
};

FlowStatus DecodeFlowStatus(JsonView wire);
Json EncodeFlowStatus(const FlowStatus& status);

// Whether they differ in more than counts of pods, which can wait.
bool DiffersBeyondCounts(FlowStatus before, FlowStatus next);

}  // namespace basalt::flow
