#include "scheduler/session/scheduler.h"

#include <algorithm>

#include "scheduler/session/action.h"
#include "scheduler/session/opening.h"
#include "scheduler/session/question.h"
#include "scheduler/session/refused_binds.h"
#include "scheduler/session/reservations/pending_evictions.h"
#include "scheduler/session/reservations/pre_bind.h"

namespace basalt {

Scheduler::Scheduler(Cluster& cluster, SchedulerOptions options)
    : cluster_(cluster), rate_limiter_(options.max_evictions_per_minute), tuning_(options.tuning) {}

Scheduler::~Scheduler() {
  cluster_.SetResourceRules({});
  cluster_.SetObservers({});
}

void Scheduler::SetProfile(std::unique_ptr<Profile> profile) {
  cluster_.SetResourceRules(profile->hooks().resource_rules);
  cluster_.SetObservers(profile->hooks().observers);
  cluster_.SetQueueTree(std::ranges::any_of(profile->hooks().share_rules, &ShareRule::NeedsTree));
  chooser_ = std::make_unique<NodeChooser>(profile->hooks());
  profile_ = std::move(profile);
  cluster_.RefreshDerived(absl::InfinitePast(), /*everything=*/true);
  // Other plugins read other settings.
  for (const auto& [key, job] : cluster_.jobs()) {
    job->changed = true;
    job->checked = false;
    for (Task* task : job->tasks) task->checked = false;
    cluster_.scheduling_queue().Activate(*job);
  }
}

Plan Scheduler::RunSession(absl::Time now, absl::FunctionRef<void(absl::string_view)> on_step) {
  BASALT_CHECK(has_profile());
  const absl::Time next_refresh = cluster_.RefreshDerived(now);
  Session session(cluster_, *profile_, *chooser_, rate_limiter_, now, ++sessions_, tuning_);
  const absl::Time next_opening = OpenSession(session);
  on_step("");
  for (const Profile::Step& step : profile_->steps()) {
    step.action->Run(session);
    for (const Action* follower : step.followers) follower->Run(session);
    ReprieveOrphans(session);
    on_step(step.name);
  }
  for (const Action* action : profile_->hooks().actions) {
    action->Run(session);
    ReprieveOrphans(session);
  }
  ReleaseStrandedGangs(session);
  RunPreBind(session);
  Plan plan = std::move(session).Close();
  plan.wake_at = std::min({plan.wake_at, next_opening, next_refresh});

  return plan;
}

std::vector<Question> Scheduler::TakeQuestions(absl::Time now) {
  std::vector<Question> questions;
  for (ExternalCaller* caller : profile_->hooks().external_callers)
    caller->TakeQuestions({cluster_, now, sessions_}, questions);
  return questions;
}

void Scheduler::OnAnswer(const Question& question, const Answer& answer, absl::Time now) {
  for (ExternalCaller* caller : profile_->hooks().external_callers)
    cluster_.scheduling_queue().Broadcast(caller->OnAnswer(question, answer, now));
}

}  // namespace basalt
