#include "scheduler/model/dependents.h"

#include <algorithm>
#include <tuple>

namespace basalt {

void Dependents::Count(Task& task, int sign) {
  if (task.pod.owner_pod.empty()) return;
  ByOwner& by_owner = namespaces_[task.pod.ns];
  const auto owned = by_owner.try_emplace(task.pod.owner_pod.view()).first;
  if (sign > 0) {
    owned->second.insert(&task);
    return;
  }
  owned->second.erase(&task);
  if (owned->second.empty()) by_owner.erase(owned);
  if (by_owner.empty()) namespaces_.erase(task.pod.ns);
}

std::vector<Task*> Dependents::Of(const PodInfo& owner) const {
  if (namespaces_.empty()) return {};
  const auto by_owner = namespaces_.find(owner.ns);
  if (by_owner == namespaces_.end()) return {};
  const auto owned = by_owner->second.find(owner.name);
  if (owned == by_owner->second.end()) return {};
  std::vector<Task*> tasks(owned->second.begin(), owned->second.end());
  std::ranges::sort(tasks, {}, [](const Task* task) { return std::tie(task->pod.name, task->pod.uid); });
  return tasks;
}

}  // namespace basalt
