#include "scheduler/model/job.h"

#include <algorithm>

namespace basalt {
namespace {

int32_t MissingInRoles(const Job& job) {
  int32_t missing = 0;
  for (const Job::Role& role : job.roles) missing += std::max(0, role.minimum - role.members);
  return missing;
}

const Job::Role* RoleOf(const Job& job, const Task& task) {
  const auto found = std::ranges::find(job.roles, task.role, &Job::Role::name);
  return found == job.roles.end() ? nullptr : &*found;
}

// `sign` is +1 to count the tasks as members, and -1 to stop counting them.
int32_t MissingIf(const Job& job, absl::Span<Task* const> tasks, int32_t sign) {
  int32_t in_roles = 0;
  for (const Job::Role& role : job.roles) {
    const auto count = static_cast<int32_t>(std::ranges::count(tasks, role.name, &Task::role));
    in_roles += std::max(0, role.minimum - role.members - sign * count);
  }
  auto counted = static_cast<int32_t>(tasks.size());
  const int32_t in_sub_groups = job.sub_groups ? job.sub_groups->MissingIf(tasks, sign, counted) : 0;
  return std::max({job.min_member() - job.members() - sign * counted, in_roles, in_sub_groups});
}

// `together` is how many tasks go with this one, and `unsure` how many members do not make up for them.
bool RoleCanSpare(const Job& job, const Task& task, int32_t together, int32_t unsure) {
  if (task.pod.kind != PodKind::kWorker) return false;
  if (!job.owned.empty() && job.owned.contains(task.pod.name)) return false;
  const Job::Role* role = RoleOf(job, task);
  return role == nullptr || role->minimum == 0 || role->members - unsure - together >= role->minimum;
}

bool PolicyCanSpare(const Job& job, const SubGroup& sub_group, int32_t unsure) {
  const SubGroupPolicy& policy = *sub_group.policy;
  if (sub_group.members != policy.size || policy.min_sub_groups == 0) return true;
  return -job.sub_groups->Lacking(sub_group) > (int64_t{unsure} + policy.size - 1) / policy.size;
}

}  // namespace

void Backoff::Extend(absl::Time now, absl::Duration first, absl::Duration longest) {
  constexpr int kMostDoublings = 20;
  until = now + std::min(longest, first * (int64_t{1} << std::min(failures, kMostDoublings)));
  ++failures;
}

int32_t Job::Missing() const {
  return std::max({min_member() - members(), MissingInRoles(*this), sub_groups ? sub_groups->Missing() : 0});
}

int32_t Job::MissingWith(absl::Span<Task* const> more) const { return MissingIf(*this, more, +1); }

int32_t Job::MissingWithoutPipelined() const {
  if (count(TaskState::kPipelined) == 0) return Missing();
  std::vector<Task*> pipelined = tasks;
  std::erase_if(pipelined, [](const Task* task) { return task->state != TaskState::kPipelined; });
  return MissingIf(*this, pipelined, -1);
}

bool Job::Needs(const Task& task) const {
  const Role* role = RoleOf(*this, task);
  if (role != nullptr && role->members < role->minimum) return true;
  if (!sub_groups) return min_member() - members() > MissingInRoles(*this);
  if (task.sub_group != nullptr && sub_groups->Needs(*task.sub_group)) return true;
  return min_member() - members() >
         std::max({MissingInRoles(*this), sub_groups->Missing(), sub_groups->unfinished()});
}

void Job::CountTies(const Task& task, int sign) {
  if (task.pod.kind == PodKind::kSubmitter) submitters += sign;
  if (task.pod.owner_pod.empty() || !task.assigned()) return;
  const auto count = owned.try_emplace(task.pod.owner_pod.view()).first;
  if ((count->second += sign) == 0) owned.erase(count);
}

bool Job::CanSpare(const Task& task) const {
  if (Surplus() <= 0 || MissingInRoles(*this) > 0 || (sub_groups && sub_groups->Missing() > 0)) return false;
  const int32_t unsure = task.assumed() ? 0 : count(TaskState::kPipelined) + count(TaskState::kAllocated);
  const SubGroup* sub_group = task.sub_group;
  if (sub_group != nullptr && !PolicyCanSpare(*this, *sub_group, unsure)) return false;
  if (sub_group == nullptr || !sub_group->goes_whole())
    return Surplus() > unsure && RoleCanSpare(*this, task, 1, unsure);
  return Surplus() - unsure >= sub_group->assigned &&
         std::ranges::all_of(sub_group->tasks, [&](const Task* each) {
           return !each->assigned() || RoleCanSpare(*this, *each, sub_group->assigned, unsure);
         });
}

}  // namespace basalt
