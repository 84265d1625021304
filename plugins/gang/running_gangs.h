#pragma once

#include <cstdint>

#include "plugins/constraints/aging_map.h"
#include "scheduler/model/job.h"

namespace basalt {

// For vetoes that protect a gang's minimum for a time, and leave its elastic pods alone.
class RunningGangs {
 public:
  // When its oldest pod that still runs first ran. `kNever` if none does.
  absl::Time StartOf(const Job& job);

  // False for all pods of a gang that lacks its minimum. The oldest pod counts even while it is elastic, so
  // that a search which would take the gang whole meets the veto, and learns when it ends.
  bool IsOfMinimum(const Task& task);

 private:
  const Task* OldestOf(const Job& job);

  AgingMap<uint64_t, const Task*> oldest_;  // By `Job::revision`.
};

}  // namespace basalt
