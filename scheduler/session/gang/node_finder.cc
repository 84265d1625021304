#include "scheduler/session/gang/node_finder.h"

#include <algorithm>

namespace basalt {

AssignResult FreeNodeFinder::Assign(Task& task, const NodeSet* within) {
  if (!QueueAllows(task)) return AssignResult::kOverQuota;
  NodeChooser::Choice choice = session_.ChooseNode(task, horizon_, within, quota_level());
  if (choice.node != nullptr) {
    session_.Move(task, horizon_ == Horizon::kNow ? TaskState::kAllocated : TaskState::kPipelined,
                  choice.node);
    return AssignResult::kAssigned;
  }
  const AssignResult how =
      choice.by_cluster_filter ? AssignResult::kRefusedInContext : AssignResult::kRefused;
  OnNoNode(std::move(choice), within);
  return how;
}

bool DependsOnPeers(const Session& session, const Task& task) {
  return std::ranges::any_of(session.profile().hooks().cluster_filters,
                             [&task](const ClusterFilter* filter) { return filter->DependsOnPeers(task); });
}

bool Refusals::Cover(const Session& session, const Task& task, const NodeSet* within) const {
  return std::ranges::any_of(refused_, [&](const auto& entry) {
    const auto alike = [&](const ClusterFilter* filter) { return filter->TreatsAlike(*entry.task, task); };
    return entry.task->pod.shape == task.pod.shape && entry.within == within &&
           (entry.how != AssignResult::kRefusedInContext ||
            std::ranges::all_of(session.profile().hooks().cluster_filters, alike));
  });
}

}  // namespace basalt
