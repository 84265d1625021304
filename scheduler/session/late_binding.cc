#include "scheduler/session/late_binding.h"

#include <algorithm>

#include "scheduler/session/reservations/reservations.h"

namespace basalt {
namespace {

// An order that the API server does not show by then is sent again.
constexpr absl::Duration kOrderRetry = absl::Seconds(5);
constexpr absl::Duration kFirstVolumeBackoff = absl::Seconds(30);
constexpr absl::Duration kLongestVolumeBackoff = absl::Minutes(10);

std::vector<Task*> PlacedTasks(const Session& session, CycleState& cycle) {
  std::vector<Task*> placed = session.TasksOf(cycle);
  std::erase_if(placed, [](const Task* task) { return task->state != TaskState::kAllocated; });
  return placed;
}

void Send(Session& session, CycleState& cycle, const std::vector<VolumeOrder>& orders) {
  for (const VolumeOrder& order : orders) {
    const absl::Time& ordered_at = session.cluster().storage().FindClaim(order.claim)->ordered_at;
    if (ordered_at + kOrderRetry <= session.now()) session.Order(order);
    cycle.LookAgainAt(ordered_at + kOrderRetry);
  }
}

// Lets others have the room. What was ordered stays ordered.
void StopWaiting(Session& session, Job& job, absl::Duration patience) {
  job.bind_backoff.Extend(session.now(), kFirstVolumeBackoff, kLongestVolumeBackoff);
  job.volumes_timed_out = true;
  for (Task* task : PipelinedTasks(session, job)) session.Unassign(*task);
  session.Requeue(job);
  session.RecordEvent({.job = job.key,
                       .reason = "VolumeBindingTimedOut",
                       .message = "Its volumes were not bound within " + absl::FormatDuration(patience)});
}

void HoldForVolumes(Session& session, CycleState& cycle, const LateBinder& binder) {
  Job& job = cycle.job;
  std::vector<VolumeOrder> orders;
  std::vector<Task*> unready = PlacedTasks(session, cycle);
  std::erase_if(unready,
                [&](const Task* task) { return binder.PrepareVolumes(session.view(), *task, orders); });
  if (unready.empty()) return;

  for (Task* task : unready) session.Move(*task, TaskState::kPipelined, task->node);
  if (session.framework().AwaitsGang(job)) {
    for (Task* task : PlacedTasks(session, cycle)) session.Move(*task, TaskState::kPipelined, task->node);
  }
  Reservation& reservation = job.persisted.reservation;
  if (reservation.slots.empty()) HoldRoom(session, job, {});
  if (reservation.free_since == kNever) {
    reservation.free_since = std::min(cycle.volumes_awaited_since, WholeSeconds(session.now()));
    job.changed = true;
  }
  if (reservation.free_since + binder.Patience() <= session.now()) {
    StopWaiting(session, job, binder.Patience());
    return;
  }
  cycle.awaits_volumes = true;
  cycle.LookAgainAt(reservation.free_since + binder.Patience());
  Send(session, cycle, orders);
}

}  // namespace

void ReviewVolumeHold(Session& session, CycleState& cycle) {
  const Job& job = cycle.job;
  // A hold that waits for its victims has ordered nothing yet, so the refusal is of an earlier assignment.
  if (!job.persisted.reservation.victims.empty() && job.persisted.reservation.free_since == kNever) return;
  const std::vector<Task*> pipelined = PipelinedTasks(session, job);
  const auto refused = [&session](const Task* task) {
    return std::ranges::any_of(task->pod.claims, [&](const ClaimUse& use) {
      const Storage::Claim* claim = session.cluster().storage().FindClaim({task->pod.ns, use.name});
      return claim != nullptr && claim->just_refused;
    });
  };
  if (std::ranges::none_of(pipelined, refused)) return;
  cycle.volumes_awaited_since = job.persisted.reservation.free_since;
  for (Task* task : pipelined) session.Unassign(*task);
}

void AwaitVolumes(Session& session) {
  for (CycleState& cycle : session.cycles()) {
    if (std::ranges::all_of(cycle.tasks, [](const Task* task) { return task->pod.claims.empty(); })) continue;
    cycle.hint.changes |= kStorageChanged;
    for (const LateBinder* binder : session.profile().hooks().late_binders)
      HoldForVolumes(session, cycle, *binder);
  }
}

}  // namespace basalt
