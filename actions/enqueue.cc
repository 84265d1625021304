// Admits Pending jobs, so that their controllers create the pods. A refused job does not block those behind
// it, unless its queue is first in, first out.
#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "actions/gang/turns.h"
#include "actions/victims/bundles.h"
#include "scheduler/session/action.h"
#include "scheduler/session/gang/gang_placement.h"
#include "scheduler/session/kept_quota.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

class WithinCapability final : public FreeNodeFinder {
 public:
  explicit WithinCapability(Session& session) : FreeNodeFinder(session, Horizon::kSoon), session_(session) {}

 private:
  bool QueueAllows(const Task& task) override {
    return !CheckQuotaFor(session_, *task.job, task.requests(), QuotaLevel::kRealCapability, horizon());
  }

  const Session& session_;
};

// Whether `allocate` is about to find that the job cannot start, and take its quota back.
bool WillBeBlocked(Session& session, CycleState& cycle) {
  const Transaction trial(session);
  WithinCapability finder(session);
  if (session.framework().AwaitsGang(cycle.job))
    return !GangPlacement(session, GangUnit::MinimumOf(cycle.job, session.TasksOf(cycle))).Place(finder);
  absl::flat_hash_set<const Shape*> tried;
  return std::ranges::none_of(cycle.tasks, [&](Task* task) {
    return task->state != TaskState::kWaiting ||
           (tried.insert(&task->shape()).second && finder.Assign(*task, nullptr) == AssignResult::kAssigned);
  });
}

// One session's admissions.
class Admissions {
 public:
  explicit Admissions(Session& session) : session_(session), framework_(session.framework()) {
    for (const CycleState& cycle : session.cycles()) {
      if (!cycle.job.persisted.reservation.drains()) continue;
      Resources& pipelined = reservations_.emplace_back(&cycle.job, Resources()).second;
      for (const Task* task : PipelinedTasks(session, cycle.job)) pipelined += task->requests();
    }
  }

  void Consider(CycleState& cycle) {
    Job& job = cycle.job;
    if (Refusal gate = framework_.Gate(job, JobHook::Stage::kAdmission)) {
      cycle.Waits({.cause = PendingReason::Cause::kGated, .limit = std::move(gate)}, kHelpsAdmission);
      return;
    }
    Preemptible preemptible;
    if (job.spec().min_resources) {
      for (const Profile::Step& step : session_.profile().steps())
        step.action->AddPreemptible(session_, job, preemptible);
    }
    const bool may_evict =
        job.spec().min_resources &&
        Relieves(preemptible.within_minimum + preemptible.elastic, *job.spec().min_resources);
    OverlookReservations(job, preemptible);
    Refusal refusal = framework_.Admit(job, preemptible);
    if (refusal && TakeQuotaFromBlocked()) refusal = framework_.Admit(job, preemptible);
    if (refusal) {
      cycle.Waits({.cause = PendingReason::Cause::kNotAdmitted, .limit = refusal}, kHelpsAdmission);
      return;
    }
    job.admitted = job.changed = true;
    session_.UpdateTotals(job);
    if (cycle.pending.cause == PendingReason::Cause::kTooFewPods) cycle.LookAgainAt(cycle.pending.until);
    if (cycle.placeable && !cycle.tasks.empty() && !job.demand.inqueue.empty() && !may_evict)
      untried_.push_back(&cycle);
  }

 private:
  // Draining reservations keep their nodes anyway. Counting them here would shut out the jobs that could
  // borrow those nodes.
  void OverlookReservations(const Job& job, Preemptible& preemptible) const {
    for (const auto& [holder, pipelined] : reservations_) {
      const Resources within_minimum =
          holder->queue == job.queue ? pipelined.Min(holder->demand.within_minimum) : Resources();
      preemptible.within_minimum += within_minimum;
      preemptible.elastic += pipelined - within_minimum;
    }
  }

  // Left to `allocate`, a thousand jobs that wait for one node would pass through the quota a few in each
  // session.
  bool TakeQuotaFromBlocked() {
    bool any = false;
    for (CycleState* cycle : std::exchange(untried_, {})) {
      if (!WillBeBlocked(session_, *cycle)) continue;
      any = cycle->job.inadmissible = true;
      session_.UpdateTotals(cycle->job);
    }
    return any;
  }

  Session& session_;
  const Framework& framework_;
  std::vector<std::pair<const Job*, Resources>> reservations_;
  std::vector<CycleState*> untried_;  // Just admitted, and with their pods.
};

class Enqueue final : public Action {
 public:
  Traits traits() const override { return {.admits = true}; }

  void Run(Session& session) const override {
    std::vector<CycleState*> pending;
    for (CycleState& cycle : session.cycles()) {
      if (cycle.pending.cause == PendingReason::Cause::kAwaitingPlugin) continue;
      if (cycle.valid && !cycle.job.admitted && !cycle.job.finished()) pending.push_back(&cycle);
    }
    Admissions admissions(session);
    TakeTurns(session, pending, [&admissions](CycleState& cycle) {
      admissions.Consider(cycle);
      return false;
    });
  }
};

BASALT_REGISTER_ACTION("enqueue", Enqueue);

}  // namespace
}  // namespace basalt
