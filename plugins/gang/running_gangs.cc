#include "plugins/gang/running_gangs.h"

#include <tuple>

#include "scheduler/model/pod_life.h"

namespace basalt {

absl::Time RunningGangs::StartOf(const Job& job) {
  const Task* oldest = OldestOf(job);
  return oldest == nullptr ? kNever : oldest->first_ran();
}

bool RunningGangs::IsOfMinimum(const Task& task) {
  const Job& job = *task.job;
  if (task.assumed() || job.MissingWithoutPipelined() > 0) return false;
  return !job.CanSpare(task) || &task == OldestOf(job);
}

const Task* RunningGangs::OldestOf(const Job& job) {
  return oldest_.Use(job.revision, [&job] {
    const auto age = [](const Task* task) {
      return std::tuple(task->first_ran(), task->ordinal, absl::string_view(task->pod.name));
    };
    const Task* oldest = nullptr;
    for (const Task* task : job.tasks) {
      if (task->pod.node.empty() || !IsLive(task->pod)) continue;
      if (oldest == nullptr || age(task) < age(oldest)) oldest = task;
    }
    return oldest;
  });
}

}  // namespace basalt
