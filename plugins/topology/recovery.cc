#include <algorithm>

#include "plugins/topology/hooks.h"
#include "scheduler/session/action.h"
#include "scheduler/session/gang/gang_placement.h"
#include "scheduler/session/kept_quota.h"
#include "scheduler/session/reservations/moves.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt::topology {
namespace {

// Should the new domain fail the job too, its pods are not deleted again at once.
constexpr absl::Duration kPauseBetweenMoves = absl::Minutes(5);

std::vector<Task*> TasksIn(TaskState state, std::vector<Task*> tasks) {
  std::erase_if(tasks, [state](const Task* task) { return task->state != state; });
  return tasks;
}

// One try at moving pods that run, so that their peers which wait can start with them.
class Relocation {
 public:
  Relocation(Session& session, CycleState& cycle, const std::vector<Task*>& members,
             std::vector<Task*> waiting)
      : session_(session),
        cycle_(cycle),
        job_(cycle.job),
        running_(TasksIn(TaskState::kBound, members)),
        waiting_(std::move(waiting)) {
    std::ranges::sort(running_, {}, [](const Task* task) { return std::tie(task->ordinal, task->pod.name); });
  }

  bool Run(absl::string_view what) {
    const auto is_made_again = [](const Task* task) { return task->pod.has_controller; };
    if (running_.empty() || waiting_.empty()) return false;
    if (!std::ranges::all_of(running_, is_made_again)) {
      cycle_.pending.note = absl::StrCat(
          "Its ", what,
          " cannot move to another network domain, since no controller would make its pods again.");
      return false;
    }
    cycle_.hint.changes |= kResourcesFreed | kQuotaChanged;
    Resources more;
    for (const Task* task : waiting_) more += task->requests();
    if (CheckQuotaFor(session_, job_, more, QuotaLevel::kRealCapability, Horizon::kSoon) || FitsSoon())
      return false;
    std::vector<JobMove::Destination> destinations = FindDestinations();
    if (destinations.empty() || !EvictRunning()) return false;

    session_.CountAgainstRateLimit(static_cast<int>(running_.size()));
    session_.Delete(
        running_, {.cause = "recovery",
                   .message = absl::StrCat("because its ", what, " moves to a network domain with room for ",
                                           waiting_.front()->pod.name)});
    session_.reservations().Remove(job_);
    BeginMove(session_, job_, std::move(destinations), nullptr);
    return true;
  }

 private:
  bool FitsSoon() const {
    const Transaction trial(session_);
    FreeNodeFinder finder(session_, Horizon::kSoon);
    return GangPlacement(session_, GangUnit::AllOf(job_, waiting_)).Place(finder);
  }

  std::vector<JobMove::Destination> FindDestinations() const {
    std::vector<Task*> all = running_;
    all.insert(all.end(), waiting_.begin(), waiting_.end());
    const Transaction trial(session_);
    return TryOutMove(session_, all);
  }

  bool EvictRunning() {
    const absl::Time permitted = session_.EvictionsPermittedAt(static_cast<int>(running_.size()));
    if (permitted > session_.now()) {
      cycle_.LookAgainAt(permitted);
      return false;
    }
    const EvictionRules rules = session_.framework().ForEviction(EvictionCause::kConsolidate);
    Transaction transaction(session_);
    for (Task* task : running_) {
      if (const Verdict veto = rules.MayEvict(job_, *task); !veto.allowed()) {
        cycle_.hint.Add({kVictimsChanged, veto.until});
        cycle_.pending.note = absl::StrCat("It could move to another network domain, but pod ",
                                           task->pod.name, " is ", veto.reason, ".");
        return false;
      }
      session_.Evict(*task);
    }
    transaction.Commit();
    return true;
  }

  Session& session_;
  CycleState& cycle_;
  Job& job_;
  std::vector<Task*> running_;
  const std::vector<Task*> waiting_;
};

bool Recover(Session& session, CycleState& cycle) {
  const Job& job = cycle.job;

  if (job.sub_groups) {
    for (const auto& [key, sub_group] : job.sub_groups->all()) {
      if (!IsHard(sub_group.policy->topology) || sub_group.ready() || sub_group.assumed > 0) continue;
      std::vector<Task*> waiting = TasksIn(TaskState::kWaiting, sub_group.tasks);
      if (sub_group.members + std::ssize(waiting) < sub_group.policy->size) continue;
      std::ranges::sort(
          waiting, [&session](const Task* a, const Task* b) { return session.framework().Before(*a, *b); });
      if (Relocation(session, cycle, sub_group.tasks, std::move(waiting)).Run("sub-group")) return true;
    }
  }
  if (!IsHard(job.spec().topology) || job.spec().on_pod_loss != OnPodLoss::kRestart || job.Missing() == 0)
    return false;
  const GangUnit minimum = GangUnit::MinimumOf(job, session.TasksOf(cycle));
  return Relocation(session, cycle, job.tasks, minimum.Needed(minimum.tasks())).Run("gang");
}

class Recovery final : public Plugin, public Action {
 public:
  bool IgnoresSwitches() const override { return true; }

  void Run(Session& session) const override {
    for (CycleState& cycle : session.cycles()) {
      Job& job = cycle.job;
      if (job.count(TaskState::kBound) == 0 || cycle.tasks.empty() || !AsksForTopology(job)) continue;
      const bool is_settled = job.count(TaskState::kAllocated) + job.count(TaskState::kBinding) == 0 &&
                              (job.count(TaskState::kPipelined) == 0 || job.persisted.reservation.drains());
      if (!cycle.placeable || cycle.requeued || !is_settled || !IsFreeToMove(job)) continue;
      if (const absl::Time last = job.persisted.move.decided_at;
          last != kNever && session.now() < last + kPauseBetweenMoves) {
        cycle.LookAgainAt(last + kPauseBetweenMoves);
      } else {
        WithoutDrain(session, job, [&] { return Recover(session, cycle); });
      }
    }
  }
};

}  // namespace

std::unique_ptr<Plugin> MakeRecovery() { return std::make_unique<Recovery>(); }

}  // namespace basalt::topology
