// Admits Pending jobs, so that their controllers create the pods. A refused job does not block those behind
// it, unless its queue is first in, first out.
#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "actions/gang_fill.h"
#include "actions/turns.h"
#include "actions/victims/lots.h"
#include "scheduler/session/action.h"
#include "scheduler/session/holds.h"
#include "scheduler/session/kept_quota.h"

namespace basalt {
namespace {

// Whether `allocate` is about to find that it cannot start, and take its quota back.
bool WillBeBlocked(Session& session, Visit& visit) {
  const Transaction trial(session);
  const Rules& rules = session.rules();
  const auto seat = [&](Task& task) {
    if (CheckQuotaFor(session, visit.job, task.requests(), Allowance::kCeiling, Horizon::kSoon))
      return Seating::kRefused;
    const Placer::Choice choice = session.ChooseNode(task, Horizon::kSoon);
    if (choice.node == nullptr)
      return choice.by_cluster_filter ? Seating::kRefusedInContext : Seating::kRefused;
    session.Move(task, TaskState::kHeld, choice.node);
    return Seating::kSeated;
  };
  if (rules.AwaitsGang(visit.job)) return !FillMinimum(visit.job, session.TasksOf(visit), seat);
  absl::flat_hash_set<const Shape*> tried;
  return std::ranges::none_of(visit.tasks, [&](Task* task) {
    return task->state != TaskState::kWaiting ||
           (tried.insert(&task->shape()).second && seat(*task) == Seating::kSeated);
  });
}

// One session's admissions.
class Admissions {
 public:
  explicit Admissions(Session& session) : session_(session), rules_(session.rules()) {
    for (const Visit& visit : session.visits()) {
      if (!visit.job.memory.hold.drains()) continue;
      Resources& held = reservations_.emplace_back(&visit.job, Resources()).second;
      for (const Task* task : HeldTasks(session, visit.job)) held += task->requests();
    }
  }

  void Consider(Visit& visit) {
    Job& job = visit.job;
    if (Rules::WaitsInLine(job) && !(*std::prev(job.queue->line.find(&job)))->admitted) {
      visit.Waits({.cause = Wait::Cause::kInLine}, rules_.HelpsAdmission());
      return;
    }
    Displaceable displaceable;
    if (job.spec().min_resources) {
      for (const Policy::Step& step : session_.policy().steps())
        step.action->AddDisplaceable(session_, job, displaceable);
    }
    const bool may_evict = job.spec().min_resources &&
                           Relieves(displaceable.firm + displaceable.surplus, *job.spec().min_resources);
    OverlookReservations(job, displaceable);
    Refusal refusal = rules_.Admit(job, displaceable);
    if (refusal && TakeQuotaFromBlocked()) refusal = rules_.Admit(job, displaceable);
    if (refusal) {
      visit.Waits({.cause = Wait::Cause::kNotAdmitted, .limit = refusal}, rules_.HelpsAdmission());
      return;
    }
    job.admitted = job.changed = true;
    session_.Settle(job);
    if (visit.wait.cause == Wait::Cause::kTooFewPods) visit.LookAgainAt(visit.wait.until);
    if (visit.placeable && !visit.tasks.empty() && !job.demand.promised.empty() && !may_evict)
      untried_.push_back(&visit);
  }

 private:
  // They keep their room by themselves, and would shut out the jobs that could borrow it.
  void OverlookReservations(const Job& job, Displaceable& displaceable) const {
    for (const auto& [holder, held] : reservations_) {
      const Resources firm = holder->queue == job.queue ? held.Min(holder->demand.firm) : Resources();
      displaceable.firm += firm;
      displaceable.surplus += held - firm;
    }
  }

  // Left to `allocate`, a thousand jobs that wait for one node would pass through the quota a few in each
  // session.
  bool TakeQuotaFromBlocked() {
    bool any = false;
    for (Visit* visit : std::exchange(untried_, {})) {
      if (!WillBeBlocked(session_, *visit)) continue;
      any = visit->job.blocked = true;
      session_.Settle(visit->job);
    }
    return any;
  }

  Session& session_;
  const Rules& rules_;
  std::vector<std::pair<const Job*, Resources>> reservations_;
  std::vector<Visit*> untried_;  // Just admitted, and with their pods.
};

class Enqueue final : public Action {
 public:
  void Run(Session& session) const override {
    std::vector<Visit*> pending;
    for (Visit& visit : session.visits()) {
      if (visit.wait.cause == Wait::Cause::kAwaitingPlugin) continue;
      if (visit.valid && !visit.job.admitted && !visit.job.finished()) pending.push_back(&visit);
    }
    Admissions admissions(session);
    TakeTurns(session, pending, [&admissions](Visit& visit) {
      admissions.Consider(visit);
      return false;
    });
  }
};

BASALT_REGISTER_ACTION("enqueue", Enqueue);

}  // namespace
}  // namespace basalt
