#pragma once

#include <optional>

#include "scheduler/cli/commands/scheduler_client.h"

namespace basalt::commands {

// All that the scheduler and the API server say of a Job, a pod or a PodGroup. Either may be silent.
v1::Explanation Investigate(const SchedulerClient& scheduler, const Connection& cluster, JsonView object,
                            bool with_pods = false);

// Whether a Job's `status.state.reason` is one that its controller knows, and the scheduler does not.
inline bool IsBeyondScheduler(const std::string& reason) {
  return !reason.empty() && reason != "PodGroupPending" && reason != "Unschedulable";
}

// The field selector of the events that `DecodeEviction` reads.
inline constexpr const char* kEvictionEvents = "involvedObject.kind=PodGroup,reason=Evict";

std::optional<v1::Eviction> DecodeEviction(JsonView event);

}  // namespace basalt::commands
