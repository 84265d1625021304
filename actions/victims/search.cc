#include "actions/victims/search.h"

#include <algorithm>

#include "actions/victims/attempt.h"
#include "scheduler/session/holds.h"
#include "scheduler/session/kept_quota.h"
#include "scheduler/session/yielding.h"

namespace basalt {
namespace {

class Search {
 public:
  Search(Session& session, Visit& visit, EvictionTerms& terms)
      : session_(session), visit_(visit), job_(visit.job), terms_(terms) {}

  bool Run() {
    if (!Barred() && SeatNext()) return true;
    if (obstacle_) Report(*std::move(obstacle_));
    return false;
  }

 private:
  using Seater = absl::FunctionRef<bool(EvictionAttempt&)>;

  bool SeatNext() {
    const bool for_gang = session_.rules().PlacesTogether(job_) && job_.Missing() > 0;
    return for_gang ? SeatGang() : SeatOneTask();
  }

  static bool Defers(const Obstacle& obstacle) {
    return obstacle.until != kNever && !obstacle.protections.empty();
  }

  // Autoscalers add no node for a job that only waits for protections to end, so that must be true.
  void Report(Obstacle obstacle) {
    if (Defers(obstacle)) {
      terms_.OverlookDelays();
      is_trial_ = true;
      if (!SeatNext()) obstacle.until = kNever;
    }
    if (Defers(obstacle) || !Defers(visit_.wait.obstacle)) visit_.wait.obstacle = std::move(obstacle);
  }

  bool Barred() {
    if (!job_.may_preempt) {
      Fail({.text = "the preemptionPolicy of its priority class is Never"}, 0);
    } else if (session_.EvictionsPermittedAt(1) == kNever) {
      Fail({.text = "evictions are turned off"}, 0);
    } else if (session_.now() < job_.eviction_backoff.until) {
      Fail({.text = "others keep taking the room that is freed for it", .until = job_.eviction_backoff.until},
           0);
    } else if (terms_.Rivals().empty()) {
      Fail({.text = "no job has pods that it may take"}, kVictimsChanged);
    } else if (CheckLaterPods(session_, job_,
                              [this](const Queue& level) { return terms_.Overridden(level); })) {
      Fail({.text = "no eviction would leave the job its minResources"}, kVictimsChanged | kQuotaChanged);
    }
    return obstacle_.has_value();
  }

  bool SeatGang() {
    return TryOrders(session_, job_, session_.TasksOf(visit_), [this](const std::vector<Task*>& order) {
      return Try(GoalOf(job_, order), [&](EvictionAttempt& attempt) {
        return FillMinimum(job_, order, [&attempt](Task& task) { return attempt.Seat(task); });
      });
    });
  }

  bool SeatOneTask() {
    Refusals refusals;
    for (Task* task : session_.TasksOf(visit_)) {
      if (task->state != TaskState::kWaiting || refusals.Cover(*task)) continue;
      const auto seat = [task](EvictionAttempt& attempt) { return attempt.Seat(*task) == Seating::kSeated; };
      if (Try(job_.allocated.total() + task->requests(), seat)) return true;
      refusals.Add(*task, Seating::kRefusedInContext);
    }
    return false;
  }

  // Seat by seat, a gang that would make room for several looks too dear; amortised, it can look too cheap.
  // So where that matters both are tried, and the one that destroys less is kept.
  bool Try(const Resources& goal, Seater seat) {
    std::optional<Price> plain;
    {
      Transaction transaction(session_);
      EvictionAttempt attempt(session_, terms_, job_, goal, Pricing::kPlain);
      if (!Succeeds(attempt, seat)) return false;
      if (is_trial_) return true;
      if (!attempt.pricing_matters()) return Conclude(attempt, transaction);
      plain = PriceOf(attempt.takings());
    }
    {
      Transaction transaction(session_);
      EvictionAttempt attempt(session_, terms_, job_, goal, Pricing::kAmortised);
      if (seat(attempt) && attempt.Finish() && !(*plain < PriceOf(attempt.takings()))) {
        return Conclude(attempt, transaction);
      }
    }
    Transaction transaction(session_);
    EvictionAttempt attempt(session_, terms_, job_, goal, Pricing::kPlain);
    return Succeeds(attempt, seat) && Conclude(attempt, transaction);
  }

  bool Succeeds(EvictionAttempt& attempt, Seater seat) {
    if (seat(attempt) && attempt.Finish()) return true;
    Fail(attempt.obstacle(), attempt.helpful());
    return false;
  }

  bool Conclude(const EvictionAttempt& attempt, Transaction& transaction) {
    const absl::Time permitted = session_.EvictionsPermittedAt(PriceOf(attempt.takings()).victims);
    if (session_.now() < permitted) {
      Fail({.text = "the limit on evictions per minute is reached", .until = permitted}, attempt.helpful());
      return false;
    }
    // Its victims would be spared if it lost a seat now, and the room would never be made.
    const auto is_making_room = [this](const Taking& taking) {
      return taking.price.tentative > 0 && AwaitsDeletes(session_, *taking.job);
    };
    if (std::ranges::any_of(attempt.takings(), is_making_room)) {
      Fail({.text = "it can take the room that is being made for another job, once those pods are deleted"},
           kVictimsChanged | kRoomFreed);
      return false;
    }
    transaction.Commit();
    CarryOut(attempt.takings());
    return true;
  }

  void CarryOut(const Takings& takings) {
    std::vector<Task*> victims;
    for (const Taking& taking : takings) {
      for (const Session::Seat& seat : taking.seats) {
        if (seat.task->state == TaskState::kLeaving) victims.push_back(seat.task);
      }
      if (taking.price.tentative > 0) InheritVictims(session_, job_, *taking.job);
      session_.Displace(*taking.job);
    }
    job_.memory.hold.ends_deadlock = terms_.rules().cause() == EvictionCause::kSplitGang;
    HoldRoom(session_, job_, victims);
    PlaceHeld(session_, job_);
    job_.blocked = false;
    visit_.wait.obstacle = {};
    session_.Settle(job_);
  }

  // The first failure is the one that users are told of.
  void Fail(Obstacle obstacle, Changes helpful) {
    visit_.trigger.Add({helpful, obstacle.until});
    if (!obstacle_ && !is_trial_) obstacle_ = std::move(obstacle);
  }

  Session& session_;
  Visit& visit_;
  Job& job_;
  EvictionTerms& terms_;
  std::optional<Obstacle> obstacle_;
  bool is_trial_ = false;  // Nothing is kept, even if it succeeds.
};

}  // namespace

bool MakeRoom(Session& session, Visit& visit, EvictionTerms&& terms) {
  // The next session looks at a job that has just lost seats, and knows what it still has.
  if (visit.displaced || visit.job.fits_nowhere || Rules::WaitsInLine(visit.job)) return false;
  // A hold's victims all go for one cause.
  if (visit.job.memory.hold.ends_deadlock) return false;
  return Search(session, visit, terms).Run();
}

}  // namespace basalt
