#pragma once

// Assigning a gang's minimum, whether in free room or by evicting.

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/session/session.h"

namespace basalt {

enum class AssignResult : uint8_t {
  kAssigned,
  kRefused,          // As any task of its shape would be.
  kRefusedInContext  // Its labels, or where other tasks are, may have played a part.
};

// Whether assigning the rest of its gang could make a node acceptable to it.
bool DependsOnPeers(const Session& session, const Task& task);

// Remembers refused tasks, so that their like are not tried until something has changed.
class Refusals {
 public:
  void Add(const Task& task, AssignResult how) { refused_.emplace_back(&task, how); }
  bool Cover(const Session& session, const Task& task) const;

 private:
  std::vector<std::pair<const Task*, AssignResult>> refused_;
};

// Assignments the tasks that the job needs, in the given order, until it has its minimum. On failure some
// stay assigned: call it in a transaction.
bool FillMinimum(const Session& session, const Job& job, std::vector<Task*> tasks,
                 absl::FunctionRef<AssignResult(Task&)> assignment);

// What the job has once `FillMinimum` has assigned these tasks, if none is refused.
Resources GoalOf(const Job& job, const std::vector<Task*>& order);

// Calls `attempt` with the tasks in their own order, and then in others while it fails and they could help.
//
// The hardest go first next, so that a small member does not sit on the only node that a large one fits. If
// the job can do without some, the easiest go first last.
bool TryOrders(const Session& session, const Job& job, const std::vector<Task*>& tasks,
               absl::FunctionRef<bool(const std::vector<Task*>&)> attempt);

}  // namespace basalt
