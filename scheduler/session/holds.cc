#include "scheduler/session/holds.h"

#include <algorithm>

#include "scheduler/session/kept_quota.h"
#include "scheduler/session/yielding.h"

namespace basalt {
namespace {

constexpr absl::Duration kUnusedHoldLife = absl::Seconds(60);
constexpr absl::Duration kStuckAfter = absl::Minutes(5);
constexpr absl::Duration kFirstTheftBackoff = absl::Seconds(5);
constexpr absl::Duration kLongestTheftBackoff = absl::Minutes(5);

std::vector<Task*> RemainingVictims(const Session& session, const Job& job) {
  std::vector<Task*> victims;
  for (const std::string& uid : job.memory.hold.victims) {
    Task* victim = session.cluster().FindTask(uid);
    if (victim != nullptr && victim->node != nullptr) victims.push_back(victim);
  }
  return victims;
}

bool IsVictimOfHold(const Task& task) {
  return std::ranges::any_of(task.node->tasks, [&task](const Task* other) {
    return other->state == TaskState::kHeld &&
           std::ranges::binary_search(other->job->memory.hold.victims, task.pod.uid);
  });
}

bool SeatHolds(Session& session, Task& task) {
  const Node& node = *task.node;
  const Transaction trial(session);
  session.Unseat(task);
  return !session.CheckNode(task, node, Horizon::kSoon);
}

bool RoomIsLost(Session& session, const Job& job) {
  const auto over_capability = [&job](const ResourceName& resource, Amount /*amount*/) {
    for (const Queue* queue = job.queue; queue != nullptr; queue = queue->parent) {
      if (queue->usage.Taken(resource, Horizon::kSoon) > queue->info.capability[resource]) return true;
    }
    return false;
  };
  return std::ranges::any_of(HeldTasks(session, job), [&](Task* task) {
    return !SeatHolds(session, *task) || task->requests().FindFirst(over_capability);
  });
}

bool RoomIsFree(const Session& session, const Job& job) {
  return RemainingVictims(session, job).empty() &&
         std::ranges::all_of(HeldTasks(session, job),
                             [](const Task* task) { return task->node->usage.leaving.total().empty(); });
}

// One that the executor has spared would keep the hold from ending, and be deleted after a restart. Returns
// whether they were the last.
bool ForgetSparedVictims(const Session& session, Job& job) {
  const auto is_spared = [&session](const std::string& uid) {
    const Task* victim = session.cluster().FindTask(uid);
    return victim != nullptr && victim->state == TaskState::kBound;
  };
  if (std::erase_if(job.memory.hold.victims, is_spared) == 0) return false;
  job.changed = true;
  return RemainingVictims(session, job).empty();
}

}  // namespace

bool AwaitsDeletes(const Session& session, const Job& job) {
  return std::ranges::any_of(RemainingVictims(session, job), [](const Task* victim) {
    return victim->state == TaskState::kLeaving && victim->pod.deletion_deadline == kNever;
  });
}

void HoldRoom(Session& session, Job& job, absl::Span<Task* const> victims) {
  Hold& hold = job.memory.hold;
  hold.seats.clear();
  for (const Task* task : HeldTasks(session, job)) hold.seats.push_back({task->pod.name, task->node->name()});
  hold.free_since = hold.draining_since = kNever;
  job.changed = true;
  Dismiss(session, job, victims);
}

void ReserveRoom(Session& session, Job& job) {
  HoldRoom(session, job, {});
  job.memory.hold.draining_since = WholeSeconds(session.now());
}

void ReleaseRoom(Session& session, Job& job) {
  for (Task* task : HeldTasks(session, job)) session.Unseat(*task);
  if (job.memory.hold.seats.empty()) return;
  job.memory.hold = {};
  job.changed = true;
  session.AnnounceNow(kRoomFreed);
}

bool WithoutReservation(Session& session, Job& job, absl::FunctionRef<bool()> attempt) {
  if (!job.memory.hold.drains()) return attempt();
  Transaction transaction(session);
  for (Task* task : HeldTasks(session, job)) session.Unseat(*task);
  if (!attempt()) return false;
  transaction.Commit();
  return true;
}

std::vector<Task*> HeldTasks(const Session& session, const Job& job) {
  std::vector<Task*> held;
  if (job.count(TaskState::kHeld) == 0) return held;
  std::ranges::copy_if(job.tasks, std::back_inserter(held),
                       [](const Task* task) { return task->state == TaskState::kHeld; });
  std::ranges::sort(held, [&](const Task* a, const Task* b) { return session.rules().Before(*a, *b); });
  return held;
}

bool SeatsHold(Session& session, absl::Span<Task* const> tasks) {
  return std::ranges::all_of(tasks, [&session](Task* task) { return SeatHolds(session, *task); });
}

bool Reseat(Session& session, absl::Span<Task* const> tasks) {
  for (Task* task : tasks) {
    if (SeatHolds(session, *task)) continue;
    session.Unseat(*task);
    Node* node = session.ChooseNode(*task, Horizon::kSoon).node;
    if (node == nullptr) return false;
    session.Move(*task, TaskState::kHeld, node);
  }
  return true;
}

bool NeedsVictimsGone(Session& session, Job& job) {
  if (job.count(TaskState::kPlaced) == 0) return false;
  std::vector<Task*> victims = RemainingVictims(session, job);
  std::erase_if(victims, [](const Task* victim) { return victim->presence() != Presence::kLeaving; });
  if (victims.empty()) return false;
  std::vector<Task*> placed = job.tasks;
  std::erase_if(placed, [](const Task* task) { return task->state != TaskState::kPlaced; });

  const Transaction trial(session);
  for (Task* victim : victims) {
    if (victim->pod.deletion_deadline == kNever) session.Move(*victim, TaskState::kBound, victim->node);
  }
  if (!SeatsHold(session, placed)) return true;
  // Until they are gone, others may need the quota that they still use.
  for (Task* victim : victims) {
    if (!victim->seated()) session.Move(*victim, TaskState::kBound, victim->node);
  }
  Resources requests;
  for (const Task* task : placed) requests += task->requests();
  const auto is_kept = [&](const ResourceName& resource, Amount /*amount*/) {
    return UsesKeptQuota(session, job, resource);
  };
  if (requests.FindFirst(is_kept)) return true;
  for (Task* task : placed) session.Unseat(*task);
  return static_cast<bool>(CheckQuotaFor(session, job, requests, Allowance::kCeiling, Horizon::kSoon));
}

void PlaceHeld(Session& session, Job& job) {
  // Only a reservation is made beyond what other queues' guarantees leave.
  const Allowance allowance = job.memory.hold.drains() ? Allowance::kCeiling : Allowance::kCapability;
  Transaction transaction(session);
  std::vector<Session::Seat> seats;
  for (Task* task : HeldTasks(session, job)) {
    seats.push_back(Session::Seat::Of(*task));
    session.Unseat(*task);
  }
  const auto place = [&](const Session::Seat& seat) {
    Task& task = *seat.task;
    if (session.CheckNode(task, *seat.node, Horizon::kNow) ||
        session.rules().CheckQuota(*job.queue, task.requests(), allowance, Horizon::kNow)) {
      return;
    }
    session.Move(task, TaskState::kPlaced, seat.node);
  };
  // A member with an affinity to another fits only after it, hence the rounds.
  const auto placed = [](const Session::Seat& seat) { return seat.task->seated(); };
  do {
    std::ranges::for_each(seats, place);
  } while (std::erase_if(seats, placed) > 0);

  if (session.rules().AwaitsGang(job)) return;
  for (const Session::Seat& seat : seats) session.Move(*seat.task, TaskState::kHeld, seat.node);
  if (!NeedsVictimsGone(session, job)) transaction.Commit();
}

void RestoreHold(Session& session, Job& job) {
  const std::vector<Hold::Seat>& seats = job.memory.hold.seats;
  for (Task* task : job.tasks) {
    const auto seat = std::ranges::lower_bound(seats, task->pod.name, {}, &Hold::Seat::pod);
    if (task->state != TaskState::kWaiting || seat == seats.end() || seat->pod != task->pod.name) continue;
    if (Node* node = session.cluster().FindNode(seat->node)) session.Move(*task, TaskState::kHeld, node);
  }
  ResumeYielding(session, job);
}

absl::Time GiveUpOnStuckTasks(Session& session) {
  std::vector<Task*> stuck;
  absl::Time next = kNever;
  for (const auto& [deadline, task] : session.cluster().deadlines()) {
    if (session.now() < deadline + kStuckAfter) {
      next = deadline + kStuckAfter;
      break;
    }
    if (!IsVictimOfHold(*task)) stuck.push_back(task);
  }
  for (Task* task : stuck) {
    session.Move(*task, TaskState::kStuck, task->node);
    if (task->job != nullptr) session.Settle(*task->job);
  }
  if (!stuck.empty()) session.AnnounceNow(kTaskSeated);
  return next;
}

void ReviewHold(Session& session, Visit& visit) {
  Job& job = visit.job;
  const Hold& hold = job.memory.hold;
  // Its seats may be free, but its quota counted on the victims.
  const bool all_spared = ForgetSparedVictims(session, job);
  if (hold.seats.empty() || job.count(TaskState::kHeld) == 0) {
    ReleaseRoom(session, job);
  } else if (hold.drains()) {
    // Whether its nodes can still drain is for `allocate` to say.
    const bool kept = !session.policy().hooks().wait_limits.empty() && session.policy().HasAction("allocate");
    if (!kept || !visit.valid || job.Missing() > 0) ReleaseRoom(session, job);
  } else if (RoomIsLost(session, job)) {
    // Once may be bad luck. After that, evicting again only feeds whoever takes the room.
    job.eviction_backoff.Extend(session.now(), kFirstTheftBackoff, kLongestTheftBackoff);
    if (job.eviction_backoff.failures == 1) job.eviction_backoff.until = session.now();
    ReleaseRoom(session, job);
  } else if (all_spared || !ReviewYielding(session, visit)) {
    ReleaseRoom(session, job);
  }
}

void UseHold(Session& session, Visit& visit) {
  Job& job = visit.job;
  if (job.count(TaskState::kHeld) > 0 && visit.placeable) PlaceHeld(session, job);
  if (job.count(TaskState::kHeld) == 0 || job.memory.hold.drains()) return;

  absl::Time& free_since = job.memory.hold.free_since;
  const absl::Time since =
      RoomIsFree(session, job) ? std::min(free_since, WholeSeconds(session.now())) : kNever;
  if (std::exchange(free_since, since) != since) job.changed = true;
  if (since + kUnusedHoldLife <= session.now()) {
    ReleaseRoom(session, job);
  } else {
    visit.LookAgainAt(since + kUnusedHoldLife);
  }
}

}  // namespace basalt
