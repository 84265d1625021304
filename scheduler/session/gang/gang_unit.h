#pragma once

#include <vector>

#include "scheduler/model/job.h"
#include "scheduler/model/task.h"

namespace basalt {

// Waiting tasks of one job that are placed together or not at all.
class GangUnit {
 public:
  // As many of the tasks as give the job its minimum, in whole sub-groups. Both leave out the tasks that do
  // not
  // wait.
  static GangUnit MinimumOf(const Job& job, std::vector<Task*> tasks) {
    return {job, std::move(tasks), false};
  }
  static GangUnit AllOf(const Job& job, std::vector<Task*> tasks) { return {job, std::move(tasks), true}; }

  // One task beyond the minimum, with as many others as its sub-group needs to start. It is empty if those
  // are not there.
  static GangUnit StartingWith(Task& task, absl::Time now);

  const Job& job() const { return job_; }
  const std::vector<Task*>& tasks() const { return tasks_; }

  // How many more tasks it needs, now that `assigned` of them have nodes.
  int32_t Missing(int32_t assigned = 0) const {
    if (needs_all_) return static_cast<int32_t>(tasks_.size()) - assigned;
    return std::max(job_.Missing(), job_.sub_groups ? job_.sub_groups->unfinished() : 0);
  }
  bool Needs(const Task& task) const { return needs_all_ || job_.Needs(task); }
  bool HasTasksToSpare() const { return std::ssize(tasks_) > Missing(); }

  // The tasks that get nodes if they are tried in this order and none is refused, and what they ask for.
  std::vector<Task*> Needed(const std::vector<Task*>& order) const;
  Resources Requests(const std::vector<Task*>& order) const;

 private:
  GangUnit(const Job& job, std::vector<Task*> tasks, bool needs_all);

  const Job& job_;
  std::vector<Task*> tasks_;
  bool needs_all_;
};

}  // namespace basalt
