#include "actions/placement.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "actions/gang_fill.h"
#include "actions/turns.h"
#include "scheduler/session/holds.h"
#include "scheduler/session/kept_quota.h"

namespace basalt {
namespace {

// A second chance changes nothing unless it succeeds.
enum class Chance : uint8_t { kFirst, kSecond };

// One job's turns under one allowance.
class Placement {
 public:
  Placement(Session& session, Visit& visit, Workload workload, Allowance allowance,
            Chance chance = Chance::kFirst)
      : session_(session),
        visit_(visit),
        job_(visit.job),
        workload_(workload),
        allowance_(allowance),
        chance_(chance) {}

  // True if the job wants another turn.
  bool TakeTurn() {
    if (Rules::WaitsInLine(job_)) return StandInLine();
    const bool placed = session_.rules().AwaitsGang(job_) ? PlaceGang() : PlaceNextTask();
    if (placed) {
      job_.blocked = false;
      session_.Settle(job_);
    } else if (chance_ == Chance::kFirst) {
      Conclude();
    }
    return placed && job_.count(TaskState::kWaiting) > 0;
  }

  // A milder allowance could let it go on.
  bool held_back_by_queue() const { return held_back_by_queue_; }

 private:
  bool Serves(const Task& task) const {
    return task.shape().best_effort() == (workload_ == Workload::kBestEffort);
  }

  // It wakes with the jobs ahead of it, so that its queue loses no turn to others when they have started.
  bool StandInLine() {
    held_back_by_queue_ = true;
    if (allowance_ == Allowance::kShare) return false;
    job_.blocked = true;
    visit_.Waits({.cause = Wait::Cause::kInLine}, kRoomFreed);
    session_.Settle(job_);
    return false;
  }

  bool PlaceGang() {
    const std::vector<Task*>& tasks = session_.TasksOf(visit_);
    const bool all_best_effort =
        std::ranges::all_of(tasks, [](const Task* task) { return task->shape().best_effort(); });
    if (all_best_effort != (workload_ == Workload::kBestEffort)) return false;
    if (Fill(tasks, Horizon::kNow)) return true;
    if (chance_ == Chance::kSecond) return false;

    // Small jobs would otherwise take the room bit by bit as it frees.
    const bool room_is_freeing = !session_.cluster().usage().leaving.total().empty();
    if (job_.Missing() > 0 && room_is_freeing && !job_.fits_nowhere) Fill(tasks, Horizon::kSoon);
    return false;
  }

  bool Fill(const std::vector<Task*>& tasks, Horizon horizon) {
    Transaction transaction(session_);
    // Room that is free anywhere beats the room that the job is waiting for.
    for (Task* task : tasks) {
      if (horizon == Horizon::kNow && task->state == TaskState::kHeld) session_.Unseat(*task);
    }
    const bool filled = TryOrders(session_, job_, tasks, [&](const std::vector<Task*>& order) {
      Transaction attempt(session_);
      if (!FillMinimum(job_, order, [&](Task& task) { return Seat(task, horizon); })) return false;
      attempt.Commit();
      return true;
    });
    if (!filled || NeedsVictimsGone(session_, job_)) return false;
    transaction.Commit();
    if (horizon == Horizon::kNow) failure_.reset();
    return true;
  }

  bool PlaceNextTask() {
    const std::vector<Task*>& tasks = session_.TasksOf(visit_);
    while (next_ < tasks.size()) {
      Task& task = *tasks[next_++];
      if (task.state != TaskState::kWaiting || !Serves(task)) continue;
      if (refusals_.Cover(task)) continue;
      Transaction transaction(session_);
      const Seating how = Seat(task, Horizon::kNow);
      if (how == Seating::kSeated && !NeedsVictimsGone(session_, job_)) {
        transaction.Commit();
        return true;
      }
      refusals_.Add(task, how == Seating::kSeated ? Seating::kRefused : how);
    }
    return false;
  }

  Seating Seat(Task& task, Horizon horizon) {
    if (const Refusal limit = CheckQuotaFor(session_, job_, task.requests(), allowance_, horizon)) {
      held_back_by_queue_ = true;
      // A share is never the last word: the room may still be lent.
      if (allowance_ != Allowance::kShare)
        Fail({.cause = Wait::Cause::kQueueLimit, .limit = limit}, kQuotaChanged | kRoomFreed);
      return Seating::kRefused;
    }
    Placer::Choice choice = session_.ChooseNode(task, horizon);
    if (choice.node != nullptr) {
      session_.Move(task, horizon == Horizon::kNow ? TaskState::kPlaced : TaskState::kHeld, choice.node);
      return Seating::kSeated;
    }
    const Changes helpful = choice.by_cluster_filter ? kRoomFreed | kTaskSeated : 0;
    visit_.seeks_room |= !job_.fits_nowhere;
    Fail({.cause = Wait::Cause::kNoRoom, .misfit = std::move(choice.misfit)},
         job_.fits_nowhere ? 0 : helpful);
    return choice.by_cluster_filter ? Seating::kRefusedInContext : Seating::kRefused;
  }

  // The first failure is the one that users are told of.
  void Fail(Wait wait, Changes helpful) {
    if (!failure_) failure_ = std::move(wait);
    visit_.trigger.changes |= helpful;
  }

  // A gang can run out of nodes at an earlier member than it would run out of quota. Nodes would not help it.
  void BlameQuotaFirst() {
    if (failure_->cause != Wait::Cause::kNoRoom || job_.Missing() < 2 ||
        !session_.rules().PlacesTogether(job_) || !failure_->misfit.shape->unsupported.empty()) {
      return;
    }
    const Resources needs = GoalOf(job_, session_.TasksOf(visit_)) - job_.allocated.total();
    const Refusal limit = CheckQuotaFor(session_, job_, needs, Allowance::kCeiling, Horizon::kSoon);
    if (!limit || limit.nodes_help) return;
    failure_ = Wait{.cause = Wait::Cause::kQueueLimit, .limit = limit};
    visit_.trigger.changes |= kQuotaChanged | kRoomFreed;
  }

  void Conclude() {
    if (!failure_ || (held_back_by_queue_ && allowance_ == Allowance::kShare)) return;
    BlameQuotaFirst();
    job_.blocked = job_.count(TaskState::kHeld) == 0;
    failure_->obstacle = std::move(visit_.wait.obstacle);
    visit_.wait = *std::move(failure_);
    session_.Settle(job_);
  }

  Session& session_;
  Visit& visit_;
  Job& job_;
  const Workload workload_;
  const Allowance allowance_;
  const Chance chance_;

  size_t next_ = 0;  // Tasks before this one have had their try.
  Refusals refusals_;
  std::optional<Wait> failure_;
  bool held_back_by_queue_ = false;
};

// Returns the jobs that their queues held back, in no meaningful order.
std::vector<Visit*> PlaceInTurns(Session& session, const std::vector<Visit*>& visits, Workload workload,
                                 Allowance allowance, Chance chance = Chance::kFirst) {
  absl::flat_hash_map<Visit*, Placement> placements;
  TakeTurns(session, visits, [&](Visit& visit) {
    return placements.try_emplace(&visit, session, visit, workload, allowance, chance)
        .first->second.TakeTurn();
  });
  std::vector<Visit*> held_back;
  for (const auto& [visit, placement] : placements) {
    if (placement.held_back_by_queue()) held_back.push_back(visit);
  }
  return held_back;
}

}  // namespace

void PlaceInLentRoom(Session& session, const std::vector<Visit*>& visits) {
  PlaceInTurns(session, visits, Workload::kWithRequests, Allowance::kCeiling, Chance::kSecond);
}

void CompleteInLentRoom(Session& session, Visit& visit) {
  Placement(session, visit, Workload::kWithRequests, Allowance::kCeiling, Chance::kSecond).TakeTurn();
}

void PlaceJobs(Session& session, Workload workload) {
  std::vector<Visit*> visits = session.Contenders();
  if (workload == Workload::kBestEffort) {
    std::erase_if(visits, [](const Visit* visit) {
      return std::ranges::none_of(visit->tasks, [](const Task* task) { return task->shape().best_effort(); });
    });
  }

  std::vector<Visit*> partly_bound = visits;
  std::erase_if(partly_bound, [&](const Visit* visit) {
    return !visit->job.partly_bound() || !session.rules().PlacesTogether(visit->job);
  });
  TakeTurns(session, partly_bound, [&](Visit& visit) {
    Placement(session, visit, workload, Allowance::kCeiling).TakeTurn();
    return false;
  });

  const std::vector<Visit*> want_more = PlaceInTurns(session, visits, workload, Allowance::kShare);
  PlaceInTurns(session, want_more, workload, Allowance::kCeiling);
}

}  // namespace basalt
