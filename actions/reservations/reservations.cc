#include "actions/reservations/reservations.h"

#include <algorithm>
#include <tuple>

#include "actions/gang/placement.h"
#include "actions/reservations/drain.h"
#include "scheduler/session/reservations/reservations.h"

namespace basalt {
namespace {

// A try looks at every node, and under overload every job is overdue.
constexpr int kMostFailedTries = 16;

struct Overdue {
  Job& job() const { return cycle->job; }

  CycleState* cycle = nullptr;
  absl::Time due;
  std::optional<absl::Time> needed_at;  // Set once it has a sound reservation.
};

bool MayReserve(const CycleState& cycle) {
  const Job& job = cycle.job;
  const bool drains = job.persisted.reservation.drains();
  if (drains && cycle.pending.cause == PendingReason::Cause::kAwaitingPlugin) return true;
  // Once its minimum is reserved, `infeasible` speaks only of its elastic pods.
  return job.admitted && cycle.placeable && !cycle.requeued && !Framework::WaitsInLine(job) &&
         (drains || (!job.infeasible && job.persisted.reservation.slots.empty()));
}

// Also has the other waiting jobs looked at when they are due, and ends the reservations that have lost their
// cause.
std::vector<Overdue> ListOverdue(Session& session, const WaitLimit& limit) {
  std::vector<Overdue> overdue;
  for (CycleState& cycle : session.cycles()) {
    Job& job = cycle.job;
    if (!cycle.valid || job.finished() || job.MissingWithoutPipelined() == 0) continue;
    const absl::Time due = limit.DueAt(job);
    if (session.now() < due) cycle.LookAgainAt(due);
    if (due <= session.now() && MayReserve(cycle)) {
      overdue.push_back({&cycle, due});
    } else if (job.persisted.reservation.drains()) {
      ReleaseRoom(session, job);
    }
  }
  std::ranges::sort(overdue, [](const Overdue& a, const Overdue& b) {
    return std::tie(b.job().priority, a.due, a.job().key) < std::tie(a.job().priority, b.due, b.job().key);
  });
  return overdue;
}

// The timeout grows with the wait, so that pods which outlast it do not make the job move for ever.
void Review(Session& session, Overdue& holder, absl::Duration timeout) {
  const absl::Time since = holder.job().persisted.reservation.draining_since;
  if (session.now() < since + std::max(timeout, since - holder.due))
    holder.needed_at = NeededAt(session, holder.job());
  if (!holder.needed_at) ReleaseRoom(session, holder.job());
}

// Takes the assignments of later reservations, and of holds that are not firm.
bool SeatInPlaceOf(Session& session, CycleState& cycle, absl::Span<Overdue> later, absl::Duration timeout) {
  std::vector<Job*> holders;
  for (const Overdue& other : later) {
    if (other.needed_at) holders.push_back(&other.job());
  }
  for (const CycleState& other : session.cycles()) {
    if (&other != &cycle && other.job.count(TaskState::kPipelined) > 0 &&
        other.job.persisted.reservation.slots.empty())
      holders.push_back(&other.job);
  }
  Transaction transaction(session);
  for (const Job* holder : holders) {
    for (Task* task : PipelinedTasks(session, *holder)) session.Unassign(*task);
  }
  if (holders.empty() || !SeatOnDrainingNodes(session, cycle, timeout)) return false;
  transaction.Commit();
  for (Overdue& other : later) other.needed_at.reset();
  for (Job* holder : holders) {
    ReleaseRoom(session, *holder);
    session.Requeue(*holder);
  }
  return true;
}

bool Reserve(Session& session, Overdue& overdue, absl::Span<Overdue> later, absl::Duration timeout) {
  CycleState& cycle = *overdue.cycle;
  // It may have assignments already, in room that is being freed.
  const bool assigned = cycle.job.Missing() == 0 || SeatOnDrainingNodes(session, cycle, timeout) ||
                        SeatInPlaceOf(session, cycle, later, timeout);
  if (!assigned) return false;
  // The next review would end it, and the session after that make it again.
  overdue.needed_at = NeededAt(session, cycle.job);
  if (!overdue.needed_at) {
    ReleaseRoom(session, cycle.job);
    return false;
  }
  ReserveRoom(session, cycle.job);
  cycle.job.inadmissible = false;
  session.UpdateTotals(cycle.job);
  return true;
}

absl::Duration DeclaredRunTime(const CycleState& cycle) {
  absl::Duration longest;
  for (const Task* task : cycle.tasks) longest = std::max(longest, task->pod.run_limit);
  return longest;
}

std::vector<Assignment> Lift(Session& session, const Job& holder) {
  std::vector<Assignment> assignments;
  for (Task* task : PipelinedTasks(session, holder)) {
    assignments.push_back(Assignment::Of(*task));
    session.Unassign(*task);
  }
  return assignments;
}

void PutBack(Session& session, const std::vector<Assignment>& assignments) {
  for (const Assignment& assignment : assignments)
    session.Move(*assignment.task, TaskState::kPipelined, assignment.node);
}

// A gang that has lost a member may not end until it has it back, and the holder may be waiting for that end.
void LendToSplitGangs(Session& session, const std::vector<Overdue>& holders) {
  if (std::ranges::none_of(holders, [](const Overdue& each) { return each.needed_at.has_value(); })) return;
  for (CycleState* cycle : session.SchedulableJobs()) {
    const Job& job = cycle->job;
    if (job.count(TaskState::kBound) == 0 || !session.framework().AwaitsGang(job)) continue;
    if (job.count(TaskState::kPipelined) > 0 && !job.persisted.reservation.drains()) continue;
    std::vector<Assignment> lifted;
    for (const Overdue& holder : holders) {
      if (holder.cycle != cycle && holder.job().persisted.reservation.drains())
        std::ranges::copy(Lift(session, holder.job()), std::back_inserter(lifted));
    }
    if (!lifted.empty()) CompleteInLentResources(session, *cycle);
    PutBack(session, lifted);
  }
}

// With every reservation lifted, the jobs that end before the first is needed are placed. Then that one is
// put back, and so on.
void LendUntilNeeded(Session& session, std::vector<Overdue> holders) {
  std::erase_if(holders,
                [&](const Overdue& each) { return each.needed_at.value_or(session.now()) <= session.now(); });
  if (holders.empty()) return;
  std::ranges::stable_sort(holders, {}, [](const Overdue& each) { return *each.needed_at; });
  const auto ends_by = [&session](absl::Time time) {
    return
        [time, &session](const CycleState* cycle) { return session.now() + DeclaredRunTime(*cycle) <= time; };
  };
  std::vector<CycleState*> waiting = session.SchedulableJobs();
  std::erase_if(waiting, [&](const CycleState* cycle) {
    const Job& job = cycle->job;
    return job.count(TaskState::kWaiting) == 0 || job.count(TaskState::kPipelined) > 0 ||
           !ends_by(*holders.back().needed_at)(cycle);
  });
  if (waiting.empty()) return;

  std::vector<std::vector<Assignment>> lifted;
  lifted.reserve(holders.size());
  for (const Overdue& holder : holders) lifted.push_back(Lift(session, holder.job()));
  for (size_t i = 0; i < holders.size(); ++i) {
    const auto longer = std::ranges::partition(waiting, ends_by(*holders[i].needed_at)).begin();
    PlaceInLentResources(session, {waiting.begin(), longer});
    waiting.erase(waiting.begin(), longer);
    PutBack(session, lifted[i]);
  }
}

}  // namespace

void ServeOverdueJobs(Session& session) {
  if (session.profile().hooks().wait_limits.empty()) return;
  const WaitLimit& limit = *session.profile().hooks().wait_limits.front();
  const auto [most_reservations, timeout] = limit.terms();

  std::vector<Overdue> overdue = ListOverdue(session, limit);
  for (Overdue& each : overdue) {
    if (each.job().persisted.reservation.drains()) Review(session, each, timeout);
  }
  int reservations = 0;
  int failures = 0;
  for (size_t i = 0; i < overdue.size(); ++i) {
    Overdue& each = overdue[i];
    if (reservations == most_reservations) {
      if (std::exchange(each.needed_at, std::nullopt)) ReleaseRoom(session, each.job());
    } else if (each.needed_at || (failures < kMostFailedTries &&
                                  Reserve(session, each, absl::MakeSpan(overdue).subspan(i + 1), timeout))) {
      ++reservations;
    } else if (failures++ >= kMostFailedTries) {
      each.cycle->LookAgainAt(session.now() + absl::Seconds(1));  // By when the failed ones are asleep.
    }
  }
  // Room that is too little to start in may be enough to reserve.
  for (const Overdue& each : overdue) {
    if (!each.needed_at) each.cycle->hint.changes |= kResourcesFreed;
  }
  LendToSplitGangs(session, overdue);
  LendUntilNeeded(session, std::move(overdue));
}

}  // namespace basalt
