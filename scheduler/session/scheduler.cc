#include "scheduler/session/scheduler.h"

#include "scheduler/session/action.h"
#include "scheduler/session/late_binding.h"
#include "scheduler/session/opening.h"
#include "scheduler/session/yielding.h"

namespace basalt {

Scheduler::Scheduler(Cluster& cluster, SchedulerOptions options)
    : cluster_(cluster), brake_(options.max_evictions_per_minute) {}

Scheduler::~Scheduler() { cluster_.SetObservers({}); }

void Scheduler::SetPolicy(std::unique_ptr<Policy> policy) {
  cluster_.SetObservers(policy->hooks().observers);
  placer_ = std::make_unique<Placer>(policy->hooks());
  policy_ = std::move(policy);
  // Other plugins read other settings.
  for (const auto& [key, job] : cluster_.jobs()) {
    job->changed = true;
    job->checked = false;
    for (Task* task : job->tasks) task->checked = false;
    cluster_.agenda().Wake(*job);
  }
}

Plan Scheduler::RunSession(absl::Time now) {
  BASALT_CHECK(has_policy());
  Session session(cluster_, *policy_, *placer_, brake_, now, ++sessions_);
  const absl::Time next_opening = OpenSession(session);
  for (const Policy::Step& step : policy_->steps()) {
    step.action->Run(session);
    WithdrawOrphans(session);
  }
  AwaitVolumes(session);
  Plan plan = std::move(session).Close();
  plan.wake_at = std::min(plan.wake_at, next_opening);
  return plan;
}

}  // namespace basalt
