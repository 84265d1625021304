#include "scheduler/session/gang/gang_unit.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace basalt {
namespace {

// Leaves out the sub-groups that lack the pods to start, and puts each of the others together: after the
// tasks that have none, and those that have begun first.
void GroupBySubGroup(std::vector<Task*>& tasks) {
  absl::flat_hash_map<const SubGroup*, int32_t> waiting;
  for (const Task* task : tasks) ++waiting[task->sub_group];
  std::erase_if(tasks, [&waiting](const Task* task) {
    return task->sub_group != nullptr && waiting[task->sub_group] < task->sub_group->short_by();
  });
  std::ranges::stable_sort(
      tasks,
      [](const SubGroup* a, const SubGroup* b) {
        if (a == b || a == nullptr || b == nullptr) return a != b && a == nullptr;
        return (a->members > 0) != (b->members > 0) ? a->members > 0 : *a->key < *b->key;
      },
      &Task::sub_group);
}

// Chooses tasks for the minimum of a job with sub-groups.
class SubGroupChoice {
 public:
  SubGroupChoice(const Job& job, const std::vector<Task*>& order)
      : roles_(job.roles), missing_(job.min_member() - job.members()) {
    for (Task* task : order) waiting_[task->sub_group].push_back(task);
    absl::flat_hash_map<const SubGroupPolicy*, int32_t> completed;
    for (Task* task : order) {
      const SubGroup* sub_group = task->sub_group;
      if (sub_group == nullptr || sub_group->ready() || waiting_[sub_group].front() != task) continue;
      const int32_t lacks = sub_group->policy->size - sub_group->members;
      if (lacks <= std::ssize(waiting_[sub_group]) &&
          completed[sub_group->policy]++ < job.sub_groups->Lacking(*sub_group)) {
        TakeFrom(*sub_group, lacks);
      } else if (sub_group->assumed > 0) {
        TakeFrom(*sub_group, sub_group->short_by());
      }
    }
    for (const Task* task : order) {
      const auto role = std::ranges::find(roles_, task->role, &Job::Role::name);
      if (role != roles_.end() && role->members < role->minimum) TakeWithSubGroup(*task);
    }
    for (const Task* task : order) {
      if (missing_ > 0) TakeWithSubGroup(*task);
    }
  }

  bool Has(const Task& task) const { return taken_.contains(&task); }

 private:
  void Take(const Task& task) {
    if (!taken_.insert(&task).second) return;
    --missing_;
    ++taken_from_[task.sub_group];
    const auto role = std::ranges::find(roles_, task.role, &Job::Role::name);
    if (role != roles_.end()) ++role->members;
  }

  void TakeFrom(const SubGroup& sub_group, int32_t count) {
    for (const Task* task : waiting_[&sub_group]) {
      if (taken_from_[&sub_group] >= count) return;
      Take(*task);
    }
  }

  void TakeWithSubGroup(const Task& task) {
    Take(task);
    if (task.sub_group != nullptr) TakeFrom(*task.sub_group, task.sub_group->short_by());
  }

  std::vector<Job::Role> roles_;
  int32_t missing_;
  absl::flat_hash_map<const SubGroup*, std::vector<Task*>> waiting_;
  absl::flat_hash_map<const SubGroup*, int32_t> taken_from_;
  absl::flat_hash_set<const Task*> taken_;
};

}  // namespace

GangUnit::GangUnit(const Job& job, std::vector<Task*> tasks, bool needs_all)
    : job_(job), tasks_(std::move(tasks)), needs_all_(needs_all) {
  std::erase_if(tasks_, [](const Task* task) { return task->state != TaskState::kWaiting; });
  if (job.sub_groups && !needs_all) GroupBySubGroup(tasks_);
}

GangUnit GangUnit::StartingWith(Task& task, absl::Time now) {
  const SubGroup* sub_group = task.sub_group;
  if (sub_group == nullptr || sub_group->short_by() == 0) return AllOf(*task.job, {&task});
  std::vector<Task*> tasks = sub_group->tasks;
  std::erase_if(tasks, [now](const Task* each) {
    return each->state != TaskState::kWaiting || (each->retry && now < each->retry->not_placed_before);
  });
  std::ranges::sort(tasks, {}, [](const Task* each) { return std::tie(each->ordinal, each->pod.name); });
  // It would be bound without those of its members that are only pipelined.
  const bool can_start = sub_group->members == 0 && std::ssize(tasks) >= sub_group->short_by();
  tasks.resize(can_start ? sub_group->short_by() : 0);
  return AllOf(*task.job, std::move(tasks));
}

std::vector<Task*> GangUnit::Needed(const std::vector<Task*>& order) const {
  if (needs_all_) return order;
  if (job_.sub_groups) {
    const SubGroupChoice choice(job_, order);
    std::vector<Task*> chosen = order;
    std::erase_if(chosen, [&choice](const Task* task) { return !choice.Has(*task); });
    return chosen;
  }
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
