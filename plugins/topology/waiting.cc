#include "plugins/topology/waiting.h"

#include "plugins/topology/context.h"
#include "scheduler/base/text.h"

namespace basalt::topology {

const Setting<absl::Duration> kTopologyWait("basalt.sh/topology-wait", ParseDuration);

namespace {

absl::Duration WaitOf(const Job& job) {
  if (!AsksForTopology(job)) return {};
  const absl::StatusOr<absl::Duration>* wait = kTopologyWait.Of(job);
  for (size_t index = 0; wait == nullptr && index < job.tasks.size(); ++index)
    wait = kTopologyWait.Of(*job.tasks[index]);
  return wait != nullptr ? wait->value_or(absl::ZeroDuration()) : absl::ZeroDuration();
}

}  // namespace

bool HasTopologyWait(const Job& job) { return WaitOf(job) > absl::ZeroDuration(); }

absl::Time WaitsForTierUntil(const Job& job) {
  const absl::Duration wait = WaitOf(job);
  absl::Time oldest = kNever;
  for (size_t index = 0; wait > absl::ZeroDuration() && index < job.tasks.size(); ++index) {
    const Task& task = *job.tasks[index];
    if (task.pod.node.empty() && task.state != TaskState::kDeleted)
      oldest = std::min(oldest, task.pod.created);
  }
  return oldest == kNever ? absl::InfinitePast() : oldest + wait;
}

}  // namespace basalt::topology
