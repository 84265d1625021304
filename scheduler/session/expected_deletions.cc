#include "scheduler/session/expected_deletions.h"

#include <algorithm>

namespace basalt {
namespace {

constexpr absl::Duration kPatienceWithDeletion = absl::Minutes(1);

bool IsUndeleted(const Task& task) {
  return task.pod.deletion_deadline == kNever && !task.evicted &&
         (task.state == TaskState::kBound || task.state == TaskState::kReleasing);
}

// A new process has not seen the PodGroup go.
bool OutlivesItsGroup(const Job& job) {
  return !job.group && std::ranges::any_of(
                           job.tasks, [](const Task* task) { return task->pod.deletion_deadline != kNever; });
}

}  // namespace

void ReviewExpectedDeletion(Session& session, CycleState& cycle) {
  Job& job = cycle.job;
  ExpectedDeletion& deletion = job.deletion;
  deletion.of_all = deletion.of_all || OutlivesItsGroup(job);
  if (!deletion.of_all && deletion.owner_pods.empty() && deletion.pods_left == 0) return;

  const auto is_expected = [&deletion](const Task* task) {
    return IsUndeleted(*task) &&
           (deletion.of_all || std::ranges::count(deletion.owner_pods, task->pod.owner_pod) > 0);
  };
  const auto left = static_cast<int32_t>(std::ranges::count_if(job.tasks, is_expected));
  const int32_t before = std::exchange(deletion.pods_left, left);
  if (before == 0 || left < before) deletion.deadline = session.now() + kPatienceWithDeletion;
  if (left == 0) deletion.owner_pods.clear();
  const bool under_way = left > 0 && session.now() < deletion.deadline;
  if (under_way) cycle.LookAgainAt(deletion.deadline);

  ClusterEvents events = 0;
  for (Task* task : job.tasks) {
    const TaskState state = under_way && is_expected(task) ? TaskState::kReleasing : TaskState::kBound;
    if (!IsUndeleted(*task) || task->state == state) continue;
    session.Move(*task, state, task->node);
    events |= state == TaskState::kBound ? kTaskAssigned | kVictimsChanged : kResourcesFreed;
  }
  if (events != 0) session.BroadcastNow(events);
}

}  // namespace basalt
