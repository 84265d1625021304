#include "scheduler/session/scheduler.h"

#include <algorithm>

#include "scheduler/session/action.h"
#include "scheduler/session/late_binding.h"
#include "scheduler/session/opening.h"
#include "scheduler/session/question.h"
#include "scheduler/session/refused_binds.h"
#include "scheduler/session/yielding.h"

namespace basalt {

Scheduler::Scheduler(Cluster& cluster, SchedulerOptions options)
    : cluster_(cluster), brake_(options.max_evictions_per_minute) {}

Scheduler::~Scheduler() { cluster_.SetObservers({}); }

void Scheduler::SetPolicy(std::unique_ptr<Policy> policy) {
  cluster_.SetObservers(policy->hooks().observers);
  cluster_.SetQueueTree(std::ranges::any_of(policy->hooks().share_rules, &ShareRule::NeedsTree));
  placer_ = std::make_unique<Placer>(policy->hooks());
  policy_ = std::move(policy);
  // Other plugins read other settings.
  queue_warnings_.OnNewPolicy();
  for (const auto& [key, job] : cluster_.jobs()) {
    job->changed = true;
    job->checked = false;
    for (Task* task : job->tasks) task->checked = false;
    cluster_.agenda().Wake(*job);
  }
}

Plan Scheduler::RunSession(absl::Time now, absl::FunctionRef<void(absl::string_view)> on_step) {
  BASALT_CHECK(has_policy());
  Session session(cluster_, *policy_, *placer_, brake_, now, ++sessions_);
  const absl::Time next_opening = OpenSession(session);
  on_step("");
  for (const Policy::Step& step : policy_->steps()) {
    step.action->Run(session);
    WithdrawOrphans(session);
    on_step(step.name);
  }
  for (const Action* action : policy_->hooks().actions) {
    action->Run(session);
    WithdrawOrphans(session);
  }
  ReleaseStrandedGangs(session);
  AwaitVolumes(session);
  Plan plan = std::move(session).Close();
  plan.wake_at = std::min(plan.wake_at, next_opening);
  queue_warnings_.AddNew(cluster_, policy_->hooks(), plan.notices);
  return plan;
}

std::vector<Question> Scheduler::TakeQuestions(absl::Time now) {
  std::vector<Question> questions;
  for (Correspondent* correspondent : policy_->hooks().correspondents)
    correspondent->TakeQuestions({cluster_, now, sessions_}, questions);
  return questions;
}

void Scheduler::OnAnswer(const Question& question, const Answer& answer, absl::Time now) {
  for (Correspondent* correspondent : policy_->hooks().correspondents)
    cluster_.agenda().Announce(correspondent->OnAnswer(question, answer, now));
}

}  // namespace basalt
