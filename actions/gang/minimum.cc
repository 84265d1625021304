#include "actions/gang/minimum.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"

namespace basalt {
namespace {

// Fewer nodes that could take the shape, and then a larger share of the cluster, make it harder.
std::vector<Task*> HardestFirst(const Session& session, std::vector<Task*> tasks) {
  const Cluster& cluster = session.cluster();
  absl::flat_hash_map<const Shape*, std::pair<int, double>> ease;
  for (const Task* task : tasks) {
    const auto [entry, is_new] = ease.try_emplace(&task->shape());
    if (is_new)
      entry->second = {session.CountNodesFor(*task), -task->requests().DominantShare(cluster.capacity())};
  }
  std::ranges::stable_sort(tasks, {}, [&ease](const Task* task) { return ease[&task->shape()]; });
  return tasks;
}

}  // namespace

bool DependsOnPeers(const Session& session, const Task& task) {
  return std::ranges::any_of(session.profile().hooks().cluster_filters,
                             [&task](const ClusterFilter* filter) { return filter->DependsOnPeers(task); });
}

bool Refusals::Cover(const Session& session, const Task& task) const {
  return std::ranges::any_of(refused_, [&](const auto& entry) {
    const auto alike = [&](const ClusterFilter* filter) { return filter->TreatsAlike(*entry.first, task); };
    return entry.first->pod.shape == task.pod.shape &&
           (entry.second == AssignResult::kRefused ||
            std::ranges::all_of(session.profile().hooks().cluster_filters, alike));
  });
}

bool FillMinimum(const Session& session, const Job& job, std::vector<Task*> tasks,
                 absl::FunctionRef<AssignResult(Task&)> assignment) {
  std::erase_if(tasks, [](const Task* task) { return task->state != TaskState::kWaiting; });
  // A member with an affinity to another fits only after it, hence the rounds.
  for (bool progress = true; progress && job.Missing() > 0;) {
    progress = false;
    Refusals refusals;
    std::vector<Task*> later;
    for (size_t i = 0; i < tasks.size() && job.Missing() > 0; ++i) {
      Task& task = *tasks[i];
      if (static_cast<int64_t>(tasks.size() - i + later.size()) < job.Missing()) return false;
      if (!job.Needs(task)) continue;
      const bool known = refusals.Cover(session, task);
      const AssignResult how = known ? AssignResult::kRefusedInContext : assignment(task);
      if (how == AssignResult::kAssigned) {
        progress = true;
        continue;
      }
      if (!known) refusals.Add(task, how);
      if (how == AssignResult::kRefusedInContext && DependsOnPeers(session, task)) later.push_back(&task);
    }
    tasks = std::move(later);
  }
  return job.Missing() == 0;
}

Resources GoalOf(const Job& job, const std::vector<Task*>& order) {
  Resources goal = job.allocated.total();
  std::vector<Job::Role> roles = job.roles;
  int32_t of_any_role = job.Missing();
  for (const Job::Role& role : roles) of_any_role -= std::max(0, role.minimum - role.members);
  for (const Task* task : order) {
    if (task->state != TaskState::kWaiting) continue;
    const auto role = std::ranges::find(roles, task->role, &Job::Role::name);
    const bool for_role = role != roles.end() && role->members++ < role->minimum;
    if (for_role || of_any_role-- > 0) goal += task->requests();
  }
  return goal;
}

bool TryOrders(const Session& session, const Job& job, const std::vector<Task*>& tasks,
               absl::FunctionRef<bool(const std::vector<Task*>&)> attempt) {
  if (attempt(tasks)) return true;
  const auto like_first = [&tasks](const Task* task) { return task->pod.shape == tasks.front()->pod.shape; };
  if (job.infeasible || std::ranges::all_of(tasks, like_first)) return false;

  std::vector<Task*> order = HardestFirst(session, tasks);
  if (order != tasks && attempt(order)) return true;
  if (std::ssize(tasks) <= job.Missing()) return false;
  std::ranges::reverse(order);
  return attempt(order);
}

}  // namespace basalt
