#include "actions/gang/placement.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "actions/gang/turns.h"
#include "scheduler/session/gang/gang_placement.h"
#include "scheduler/session/kept_quota.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

// A second chance changes nothing unless it succeeds.
enum class Chance : uint8_t { kFirst, kSecond };

// One job's turns at one quota level.
class Placement {
 public:
  Placement(Session& session, CycleState& cycle, Workload workload, QuotaLevel quota_level,
            Chance chance = Chance::kFirst)
      : session_(session),
        cycle_(cycle),
        job_(cycle.job),
        workload_(workload),
        quota_level_(quota_level),
        chance_(chance) {}

  // True if the job wants another turn.
  bool TakeTurn() {
    if (Refusal gate = session_.framework().Gate(job_, JobHook::Stage::kPlacement))
      return WaitAt(std::move(gate));
    const bool placed = session_.framework().AwaitsGang(job_) ? PlaceMinimum() : PlaceNextTask();
    if (placed) {
      job_.inadmissible = false;
      session_.UpdateTotals(job_);
    } else if (chance_ == Chance::kFirst) {
      Conclude();
    }
    return placed && job_.count(TaskState::kWaiting) > 0;
  }

  // A milder quota level could let it go on.
  bool held_back_by_queue() const { return held_back_by_queue_; }

 private:
  // Takes free resources within the quota, and notes why a task gets none.
  class Finder final : public FreeNodeFinder {
   public:
    Finder(Placement& placement, Horizon horizon)
        : FreeNodeFinder(placement.session_, horizon), placement_(placement) {}

   private:
    bool QueueAllows(const Task& task) override { return placement_.QueueAllows(task, horizon()); }
    QuotaLevel quota_level() const override { return placement_.quota_level_; }
    void OnNoNode(NodeChooser::Choice&& choice, const NodeSet* within) override {
      placement_.OnNoNode(std::move(choice), within);
    }

    Placement& placement_;
  };

  bool Serves(const Task& task) const {
    return task.shape().best_effort() == (workload_ == Workload::kBestEffort);
  }

  // It wakes with the jobs ahead of it, so that its queue loses no turn to others when they have started.
  bool WaitAt(Refusal gate) {
    held_back_by_queue_ = true;
    if (quota_level_ == QuotaLevel::kDeserved) return false;
    job_.inadmissible = true;
    cycle_.Waits({.cause = PendingReason::Cause::kGated, .limit = std::move(gate)}, kResourcesFreed);
    session_.UpdateTotals(job_);
    return false;
  }

  bool PlaceMinimum() {
    const std::vector<Task*>& tasks = session_.TasksOf(cycle_);
    const bool all_best_effort =
        std::ranges::all_of(tasks, [](const Task* task) { return task->shape().best_effort(); });
    if (all_best_effort != (workload_ == Workload::kBestEffort)) return false;
    if (Fill(tasks, Horizon::kNow)) return true;
    if (chance_ == Chance::kSecond) return false;

    // Small jobs would otherwise take the resources bit by bit as they come free.
    const bool pods_are_releasing = !session_.cluster().usage().releasing.total().empty();
    if (job_.Missing() > 0 && pods_are_releasing && !job_.infeasible) Fill(tasks, Horizon::kSoon);
    return false;
  }

  bool Fill(const std::vector<Task*>& tasks, Horizon horizon) {
    Transaction transaction(session_);
    // Resources that are free now, on any node, beat those that the job is waiting for.
    for (Task* task : tasks) {
      if (horizon == Horizon::kNow && task->state == TaskState::kPipelined) session_.Unassign(*task);
    }
    if (!Place(GangUnit::MinimumOf(job_, tasks), horizon)) return false;
    if (NeedsVictimsGone(session_, job_)) return false;
    transaction.Commit();
    if (horizon == Horizon::kNow) failure_.reset();
    return true;
  }

  bool Place(const GangUnit& unit, Horizon horizon) {
    Finder finder(*this, horizon);
    GangPlacement placement(session_, unit);
    if (placement.Place(finder)) return true;
    if (!placement.shortage().text.empty()) OnNoDomain(*unit.tasks().front(), placement.shortage());
    return false;
  }

  // A task beyond the minimum, with the rest of its sub-group, and next to its peers if that matters.
  AssignResult PlaceOne(Task& task) {
    const auto arranges = [&](const DomainSource* source) { return source->Arranges(session_.view(), task); };
    if (task.sub_group == nullptr &&
        std::ranges::none_of(session_.profile().hooks().domain_sources, arranges))
      return Finder(*this, Horizon::kNow).Assign(task, nullptr);
    const GangUnit unit = GangUnit::StartingWith(task, session_.now());
    if (unit.tasks().empty()) Fail({.cause = PendingReason::Cause::kTooFewPods}, 0);
    if (unit.tasks().empty() || !Place(unit, Horizon::kNow)) return AssignResult::kRefusedInContext;
    if (task.state == TaskState::kWaiting) --next_;  // Its sub-group has started without it.
    return AssignResult::kAssigned;
  }

  bool PlaceNextTask() {
    const std::vector<Task*>& tasks = session_.TasksOf(cycle_);
    while (next_ < tasks.size()) {
      Task& task = *tasks[next_++];
      if (task.state != TaskState::kWaiting || !Serves(task)) continue;
      if (refusals_.Cover(session_, task)) continue;
      Transaction transaction(session_);
      const AssignResult how = PlaceOne(task);
      if (how == AssignResult::kAssigned && !NeedsVictimsGone(session_, job_)) {
        transaction.Commit();
        return true;
      }
      refusals_.Add(task, how == AssignResult::kAssigned ? AssignResult::kRefused : how);
    }
    return false;
  }

  bool QueueAllows(const Task& task, Horizon horizon) {
    const Refusal limit = CheckQuotaFor(session_, job_, task.requests(), quota_level_, horizon);
    if (!limit) return true;
    held_back_by_queue_ = true;
    // A queue at its deserved share may still borrow.
    if (quota_level_ != QuotaLevel::kDeserved)
      Fail({.cause = PendingReason::Cause::kQueueLimit, .limit = limit}, kQuotaChanged | kResourcesFreed);
    return false;
  }

  void OnNoNode(NodeChooser::Choice&& choice, const NodeSet* within) {
    if (choice.by_queue_limit()) {
      held_back_by_queue_ = true;
      if (quota_level_ == QuotaLevel::kDeserved) return;
      cycle_.hint.changes |= kQuotaChanged;
    }
    const ClusterEvents helpful_events = choice.by_cluster_filter ? kResourcesFreed | kTaskAssigned : 0;
    cycle_.waits_for_resources |= !job_.infeasible;
    for (const auto& [refusal, nodes] : choice.fit_error.nodes) cycle_.hint.Add(refusal.lifted_by);
    if (!job_.infeasible) cycle_.hint.changes |= helpful_events;
    // What a few nodes say is not why the job waits.
    if (within != nullptr || failure_) return;
    session_.CountInsufficient(choice);
    Fail({.cause = PendingReason::Cause::kNoNodeFits, .fit_error = std::move(choice.fit_error)}, 0);
  }

  void OnNoDomain(const Task& task, const Arrangement::Shortage& shortage) {
    cycle_.waits_for_resources |= !job_.infeasible;
    Refusal refusal =
        Refusal::WhileOccupied("node(s) were in no network domain with enough room", ReasonCode::kTopology);
    refusal.lifted_by.at = shortage.until;
    Fail({.cause = PendingReason::Cause::kNoNodeFits,
          .fit_error = {task.pod.name, task.pod.shape, {{refusal, session_.cluster().node_count()}}}},
         0);
    if (failure_->fit_error.shape && failure_->fit_error.shortage.empty())
      failure_->fit_error.shortage = shortage.text;
  }

  // The first failure is the one that users are told of.
  void Fail(PendingReason wait, ClusterEvents helpful_events) {
    if (!failure_) failure_ = std::move(wait);
    cycle_.hint.changes |= helpful_events;
  }

  // A gang can run out of nodes at an earlier member than it would run out of quota. Nodes would not help it.
  void BlameQuotaFirst() {
    if (failure_->cause != PendingReason::Cause::kNoNodeFits || job_.Missing() < 2 ||
        !session_.framework().PlacesTogether(job_) || !failure_->fit_error.shape->unsupported.empty()) {
      return;
    }
    const GangUnit minimum = GangUnit::MinimumOf(job_, session_.TasksOf(cycle_));
    const Resources needs = minimum.Requests(minimum.tasks());
    const Refusal limit = CheckQuotaFor(session_, job_, needs, QuotaLevel::kRealCapability, Horizon::kSoon);
    if (!limit || limit.nodes_help) return;
    failure_ = PendingReason{.cause = PendingReason::Cause::kQueueLimit, .limit = limit};
    cycle_.hint.changes |= kQuotaChanged | kResourcesFreed;
  }

  void Conclude() {
    if (!failure_ || (held_back_by_queue_ && quota_level_ == QuotaLevel::kDeserved)) return;
    BlameQuotaFirst();
    job_.inadmissible = job_.count(TaskState::kPipelined) == 0;
    failure_->preemption = std::move(cycle_.pending.preemption);
    cycle_.pending = *std::move(failure_);
    session_.UpdateTotals(job_);
  }

  Session& session_;
  CycleState& cycle_;
  Job& job_;
  const Workload workload_;
  const QuotaLevel quota_level_;
  const Chance chance_;

  size_t next_ = 0;  // Tasks before this one have had their try.
  Refusals refusals_;
  std::optional<PendingReason> failure_;
  bool held_back_by_queue_ = false;
};

// Returns the jobs that their queue's quota stopped, in no meaningful order.
std::vector<CycleState*> PlaceInTurns(Session& session, const std::vector<CycleState*>& cycles,
                                      Workload workload, QuotaLevel quota_level,
                                      Chance chance = Chance::kFirst) {
  absl::flat_hash_map<CycleState*, Placement> placements;
  TakeTurns(
      session, cycles,
      [&](CycleState& cycle) {
        return placements.try_emplace(&cycle, session, cycle, workload, quota_level, chance)
            .first->second.TakeTurn();
      },
      quota_level == QuotaLevel::kDeserved && workload == Workload::kWithRequests ? Offered::kJoinIn
                                                                                  : Offered::kStayAsleep);
  std::vector<CycleState*> held_back;
  for (const auto& [cycle, placement] : placements) {
    if (placement.held_back_by_queue()) held_back.push_back(cycle);
  }
  return held_back;
}

}  // namespace

void PlaceInLentResources(Session& session, const std::vector<CycleState*>& cycles) {
  PlaceInTurns(session, cycles, Workload::kWithRequests, QuotaLevel::kRealCapability, Chance::kSecond);
}

void CompleteInLentResources(Session& session, CycleState& cycle) {
  Placement(session, cycle, Workload::kWithRequests, QuotaLevel::kRealCapability, Chance::kSecond).TakeTurn();
}

void PlaceJobs(Session& session, Workload workload) {
  std::vector<CycleState*> cycles = session.SchedulableJobs();
  if (workload == Workload::kBestEffort) {
    std::erase_if(cycles, [](const CycleState* cycle) {
      return std::ranges::none_of(cycle->tasks, [](const Task* task) { return task->shape().best_effort(); });
    });
  }

  std::vector<CycleState*> partly_bound = cycles;
  std::erase_if(partly_bound, [&](const CycleState* cycle) {
    return !cycle->job.partly_bound() || !session.framework().PlacesTogether(cycle->job);
  });
  TakeTurns(session, partly_bound, [&](CycleState& cycle) {
    Placement(session, cycle, workload, QuotaLevel::kRealCapability).TakeTurn();
    return false;
  });

  const std::vector<CycleState*> want_more = PlaceInTurns(session, cycles, workload, QuotaLevel::kDeserved);
  PlaceInTurns(session, want_more, workload, QuotaLevel::kRealCapability);
}

}  // namespace basalt
