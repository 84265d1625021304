#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "scheduler/model/cluster.h"
#include "scheduler/session/brake.h"
#include "scheduler/session/plan.h"
#include "scheduler/session/policy.h"
#include "scheduler/session/queue_warnings.h"

namespace basalt {

class Placer;

struct SchedulerOptions {
  // Victims in any minute. A larger set that must go together goes after a minute with none. 0 turns
  // evictions off.
  int max_evictions_per_minute = 600;
};

// Runs sessions on a cluster, on the thread that owns it. It sees neither the API server nor a clock.
//
// Run one after each batch of changes to the cache, and at the last plan's `wake_at`; one with nothing to
// do costs next to nothing. A job's stored state is taken over in the first session that sees it, so a
// standby keeps its cache warm and simply runs none.
class Scheduler {
 public:
  Scheduler(Cluster& cluster, SchedulerOptions options);  // The cluster must outlive it.
  ~Scheduler();

  // Takes effect in the next session, which looks at every job again.
  void SetPolicy(std::unique_ptr<Policy> policy);
  bool has_policy() const { return policy_ != nullptr; }
  const Policy& policy() const { return *policy_; }

  // For a scheduler that carries on from another, on a copy of its cluster.
  const EvictionBrake& brake() const { return brake_; }
  void set_brake(EvictionBrake brake) { brake_ = std::move(brake); }

  // Needs a policy. The cluster then stands as if the plan were carried out.
  // `on_step` hears of the end of the opening, as "", and then of each action's, so that they can be timed.
  Plan RunSession(
      absl::Time now, absl::FunctionRef<void(absl::string_view)> on_step = [](absl::string_view) {});

  // What plugins want to ask of other programs, after a session. Each question needs exactly one answer, if
  // only a failure, and that is a change like any other.
  std::vector<Question> TakeQuestions(absl::Time now);
  void OnAnswer(const Question& question, const Answer& answer, absl::Time now);

 private:
  Cluster& cluster_;
  std::unique_ptr<Policy> policy_;
  std::unique_ptr<Placer> placer_;
  EvictionBrake brake_;
  QueueWarnings queue_warnings_;
  uint64_t sessions_ = 0;
};

}  // namespace basalt
