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

}  // namespace

void Backoff::Extend(absl::Time now, absl::Duration first, absl::Duration longest) {
  constexpr int kMostDoublings = 20;
  until = now + std::min(longest, first * (int64_t{1} << std::min(failures, kMostDoublings)));
  ++failures;
}

int32_t Job::Missing() const { return std::max(min_member() - members(), MissingInRoles(*this)); }

bool Job::Needs(const Task& task) const {
  const Role* role = RoleOf(*this, task);
  if (role != nullptr && role->members < role->minimum) return true;
  return min_member() - members() > MissingInRoles(*this);
}

bool Job::CanSpare(const Task& task) const {
  const Role* role = RoleOf(*this, task);
  return members() > min_member() && MissingInRoles(*this) == 0 &&
         (role == nullptr || role->members > role->minimum);
}

}  // namespace basalt
