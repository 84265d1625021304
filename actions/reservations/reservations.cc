#include "actions/reservations/reservations.h"

#include <algorithm>
#include <tuple>

#include "actions/placement.h"
#include "actions/reservations/drain.h"
#include "scheduler/session/holds.h"

namespace basalt {
namespace {

// A try looks at every node, and under overload every job is overdue.
constexpr int kMostFailedTries = 16;

struct Overdue {
  Job& job() const { return visit->job; }

  Visit* visit = nullptr;
  absl::Time due;
  std::optional<absl::Time> needed_at;  // Set once it has a sound reservation.
};

bool MayReserve(const Visit& visit) {
  const Job& job = visit.job;
  const bool drains = job.memory.hold.drains();
  if (drains && visit.wait.cause == Wait::Cause::kAwaitingPlugin) return true;
  // Once its minimum is reserved, `fits_nowhere` speaks only of its surplus.
  return job.admitted && visit.placeable && !visit.displaced && !Rules::WaitsInLine(job) &&
         (drains || (!job.fits_nowhere && job.memory.hold.seats.empty()));
}

// Also has the other waiting jobs looked at when they are due, and ends the reservations that have lost their
// cause.
std::vector<Overdue> ListOverdue(Session& session, const WaitLimit& limit) {
  std::vector<Overdue> overdue;
  for (Visit& visit : session.visits()) {
    Job& job = visit.job;
    if (!visit.valid || job.finished() || job.MissingWithoutHeld() == 0) continue;
    const absl::Time due = limit.DueAt(job);
    if (session.now() < due) visit.LookAgainAt(due);
    if (due <= session.now() && MayReserve(visit)) {
      overdue.push_back({&visit, due});
    } else if (job.memory.hold.drains()) {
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
  const absl::Time since = holder.job().memory.hold.draining_since;
  if (session.now() < since + std::max(timeout, since - holder.due))
    holder.needed_at = NeededAt(session, holder.job());
  if (!holder.needed_at) ReleaseRoom(session, holder.job());
}

// Takes the seats of later reservations, and of holds that are not firm.
bool SeatInPlaceOf(Session& session, Visit& visit, absl::Span<Overdue> later, absl::Duration timeout) {
  std::vector<Job*> holders;
  for (const Overdue& other : later) {
    if (other.needed_at) holders.push_back(&other.job());
  }
  for (const Visit& other : session.visits()) {
    if (&other != &visit && other.job.count(TaskState::kHeld) > 0 && other.job.memory.hold.seats.empty())
      holders.push_back(&other.job);
  }
  Transaction transaction(session);
  for (const Job* holder : holders) {
    for (Task* task : HeldTasks(session, *holder)) session.Unseat(*task);
  }
  if (holders.empty() || !SeatOnDrainingNodes(session, visit, timeout)) return false;
  transaction.Commit();
  for (Overdue& other : later) other.needed_at.reset();
  for (Job* holder : holders) {
    ReleaseRoom(session, *holder);
    session.Displace(*holder);
  }
  return true;
}

bool Reserve(Session& session, Overdue& overdue, absl::Span<Overdue> later, absl::Duration timeout) {
  Visit& visit = *overdue.visit;
  // It may have seats already, in room that is being freed.
  const bool seated = visit.job.Missing() == 0 || SeatOnDrainingNodes(session, visit, timeout) ||
                      SeatInPlaceOf(session, visit, later, timeout);
  if (!seated) return false;
  // The next review would end it, and the session after that make it again.
  overdue.needed_at = NeededAt(session, visit.job);
  if (!overdue.needed_at) {
    ReleaseRoom(session, visit.job);
    return false;
  }
  ReserveRoom(session, visit.job);
  visit.job.blocked = false;
  session.Settle(visit.job);
  return true;
}

absl::Duration DeclaredRunTime(const Visit& visit) {
  absl::Duration longest;
  for (const Task* task : visit.tasks) longest = std::max(longest, task->pod.run_limit);
  return longest;
}

std::vector<Session::Seat> Lift(Session& session, const Job& holder) {
  std::vector<Session::Seat> seats;
  for (Task* task : HeldTasks(session, holder)) {
    seats.push_back(Session::Seat::Of(*task));
    session.Unseat(*task);
  }
  return seats;
}

void PutBack(Session& session, const std::vector<Session::Seat>& seats) {
  for (const Session::Seat& seat : seats) session.Move(*seat.task, TaskState::kHeld, seat.node);
}

// A gang that has lost a member may not end until it has it back, and the holder may be waiting for that end.
void LendToSplitGangs(Session& session, const std::vector<Overdue>& holders) {
  if (std::ranges::none_of(holders, [](const Overdue& each) { return each.needed_at.has_value(); })) return;
  for (Visit* visit : session.Contenders()) {
    const Job& job = visit->job;
    if (job.count(TaskState::kBound) == 0 || !session.rules().AwaitsGang(job)) continue;
    if (job.count(TaskState::kHeld) > 0 && !job.memory.hold.drains()) continue;
    std::vector<Session::Seat> lifted;
    for (const Overdue& holder : holders) {
      if (holder.visit != visit && holder.job().memory.hold.drains())
        std::ranges::copy(Lift(session, holder.job()), std::back_inserter(lifted));
    }
    if (!lifted.empty()) CompleteInLentRoom(session, *visit);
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
    return [time, &session](const Visit* visit) { return session.now() + DeclaredRunTime(*visit) <= time; };
  };
  std::vector<Visit*> waiting = session.Contenders();
  std::erase_if(waiting, [&](const Visit* visit) {
    const Job& job = visit->job;
    return job.count(TaskState::kWaiting) == 0 || job.count(TaskState::kHeld) > 0 ||
           !ends_by(*holders.back().needed_at)(visit);
  });
  if (waiting.empty()) return;

  std::vector<std::vector<Session::Seat>> lifted;
  lifted.reserve(holders.size());
  for (const Overdue& holder : holders) lifted.push_back(Lift(session, holder.job()));
  for (size_t i = 0; i < holders.size(); ++i) {
    const auto longer = std::ranges::partition(waiting, ends_by(*holders[i].needed_at)).begin();
    PlaceInLentRoom(session, {waiting.begin(), longer});
    waiting.erase(waiting.begin(), longer);
    PutBack(session, lifted[i]);
  }
}

}  // namespace

void ServeOverdueJobs(Session& session) {
  if (session.policy().hooks().wait_limits.empty()) return;
  const WaitLimit& limit = *session.policy().hooks().wait_limits.front();
  const auto [most_reservations, timeout] = limit.terms();

  std::vector<Overdue> overdue = ListOverdue(session, limit);
  for (Overdue& each : overdue) {
    if (each.job().memory.hold.drains()) Review(session, each, timeout);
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
      each.visit->LookAgainAt(session.now() + absl::Seconds(1));  // By when the failed ones are asleep.
    }
  }
  // Room that is too little to start in may be enough to reserve.
  for (const Overdue& each : overdue) {
    if (!each.needed_at) each.visit->trigger.changes |= kRoomFreed;
  }
  LendToSplitGangs(session, overdue);
  LendUntilNeeded(session, std::move(overdue));
}

}  // namespace basalt
