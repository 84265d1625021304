#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <vector>

#include "absl/types/span.h"
#include "scheduler/model/network_topology.h"
#include "scheduler/model/task.h"

namespace basalt {

// The pods of one job that match one `SubGroupPolicy` and agree on its keys. They start, and are evicted,
// together.
struct SubGroup {
  // Sub-groups are placed in this order.
  struct Key {
    auto operator<=>(const Key&) const = default;

    size_t policy = 0;
    int64_t number = 0;  // The first value, if that is a number.
    std::vector<Symbol> values;
  };

  bool ready() const { return members >= policy->size; }
  // How many more members it needs before any is bound. Once one is, replacements come as they can.
  int32_t short_by() const { return members > assumed ? 0 : std::max(0, policy->size - members); }
  // Whether the eviction of one member takes the others too.
  bool goes_whole() const { return assigned > 1 && members <= policy->size; }

  const Key* key = nullptr;
  const SubGroupPolicy* policy = nullptr;
  std::vector<Task*> tasks;  // In no meaningful order.
  int32_t members = 0;       // As for a job.
  int32_t assigned = 0;
  int32_t assumed = 0;
};

// A job's sub-groups and their counts. `Cluster` keeps them up to date.
class SubGroups {
 public:
  explicit SubGroups(std::vector<SubGroupPolicy> policies)
      : policies_(std::move(policies)), totals_(policies_.size()) {}

  const std::vector<SubGroupPolicy>& policies() const { return policies_; }
  const std::map<SubGroup::Key, SubGroup>& all() const { return all_; }

  // Sets `Task::sub_group` for a task that joins the job (+1) or leaves it (-1), and is not counted.
  void List(Task& task, int sign);
  // For a listed task that becomes a member of the job (+1) or stops being one (-1).
  void Count(const Task& task, int sign);

  // How many members the job lacks for its `minSubGroups`, at least. Zero only if it has them all.
  int32_t Missing() const { return MissingIn(totals_); }
  // The same if the tasks were members (+1) or were not (-1). `counted` is how many of them make a
  // difference, which leaves out those of sub-groups that could not start.
  int32_t MissingIf(absl::Span<Task* const> tasks, int sign, int32_t& counted) const;
  // How many members the sub-groups lack that have assumed ones and cannot be bound yet.
  int32_t unfinished() const { return unfinished_; }
  // How many more ready sub-groups the policy of this one needs. Negative if it has some to spare.
  int32_t Lacking(const SubGroup& sub_group) const {
    return sub_group.policy->min_sub_groups - totals_[sub_group.key->policy].ready;
  }
  // Whether another member brings the job closer to its `minSubGroups`, or completes the sub-group.
  bool Needs(const SubGroup& sub_group) const;

 private:
  // Of one policy.
  struct Totals {
    void Apply(int32_t members, int32_t size, int sign);

    int32_t ready = 0;
    int32_t begun = 0;  // They have members, but too few.
    int32_t begun_members = 0;
  };

  int32_t MissingIn(const std::vector<Totals>& totals) const;

  const std::vector<SubGroupPolicy> policies_;
  std::vector<Totals> totals_;
  std::map<SubGroup::Key, SubGroup> all_;
  int32_t unfinished_ = 0;
};

// The assigned tasks that are evicted with this assigned one, itself included.
std::vector<Task*> EvictedTogether(Task& task);
Resources RequestsEvictedTogether(const Task& task);

}  // namespace basalt
