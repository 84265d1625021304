#include "scheduler/session/gang/gang_unit.h"

#include <algorithm>

namespace basalt {

GangUnit::GangUnit(const Job& job, std::vector<Task*> tasks, bool needs_all)
    : job_(job), tasks_(std::move(tasks)), needs_all_(needs_all) {
  std::erase_if(tasks_, [](const Task* task) { return task->state != TaskState::kWaiting; });
}

std::vector<Task*> GangUnit::Needed(const std::vector<Task*>& order) const {
  if (needs_all_) return order;
  std::vector<Job::Role> roles = job_.roles;
  int32_t of_any_role = job_.Missing();
  for (const Job::Role& role : roles) of_any_role -= std::max(0, role.minimum - role.members);
  std::vector<Task*> needed;
  for (Task* task : order) {
    const auto role = std::ranges::find(roles, task->role, &Job::Role::name);
    const bool for_role = role != roles.end() && role->members++ < role->minimum;
    if (for_role || of_any_role-- > 0) needed.push_back(task);
  }
  return needed;
}

Resources GangUnit::Requests(const std::vector<Task*>& order) const {
  Resources requests;
  for (const Task* task : Needed(order)) requests += task->requests();
  return requests;
}

}  // namespace basalt
