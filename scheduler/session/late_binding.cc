#include "scheduler/session/late_binding.h"

#include <algorithm>

#include "scheduler/session/holds.h"

namespace basalt {
namespace {

// An order that the API server does not show by then is sent again.
constexpr absl::Duration kOrderRetry = absl::Seconds(5);
constexpr absl::Duration kFirstVolumeBackoff = absl::Seconds(30);
constexpr absl::Duration kLongestVolumeBackoff = absl::Minutes(10);

std::vector<Task*> PlacedTasks(const Session& session, Visit& visit) {
  std::vector<Task*> placed = session.TasksOf(visit);
  std::erase_if(placed, [](const Task* task) { return task->state != TaskState::kPlaced; });
  return placed;
}

void Send(Session& session, Visit& visit, const std::vector<VolumeOrder>& orders) {
  for (const VolumeOrder& order : orders) {
    const absl::Time& ordered_at = session.cluster().storage().FindClaim(order.claim)->ordered_at;
    if (ordered_at + kOrderRetry <= session.now()) session.Order(order);
    visit.LookAgainAt(ordered_at + kOrderRetry);
  }
}

// Lets others have the room. What was ordered stays ordered.
void StopWaiting(Session& session, Job& job, absl::Duration patience) {
  job.bind_backoff.Extend(session.now(), kFirstVolumeBackoff, kLongestVolumeBackoff);
  job.volumes_timed_out = true;
  for (Task* task : HeldTasks(session, job)) session.Unseat(*task);
  session.Displace(job);
  session.Notify({.job = job.key,
                  .reason = "VolumeBindingTimedOut",
                  .message = "Its volumes were not bound within " + absl::FormatDuration(patience)});
}

void HoldForVolumes(Session& session, Visit& visit, const LateBinder& binder) {
  Job& job = visit.job;
  std::vector<VolumeOrder> orders;
  std::vector<Task*> unready = PlacedTasks(session, visit);
  std::erase_if(unready,
                [&](const Task* task) { return binder.PrepareVolumes(session.view(), *task, orders); });
  if (unready.empty()) return;

  for (Task* task : unready) session.Move(*task, TaskState::kHeld, task->node);
  if (session.rules().AwaitsGang(job)) {
    for (Task* task : PlacedTasks(session, visit)) session.Move(*task, TaskState::kHeld, task->node);
  }
  Hold& hold = job.memory.hold;
  if (hold.seats.empty()) HoldRoom(session, job, {});
  if (hold.free_since == kNever) {
    hold.free_since = std::min(visit.volumes_awaited_since, WholeSeconds(session.now()));
    job.changed = true;
  }
  if (hold.free_since + binder.Patience() <= session.now()) {
    StopWaiting(session, job, binder.Patience());
    return;
  }
  visit.awaits_volumes = true;
  visit.LookAgainAt(hold.free_since + binder.Patience());
  Send(session, visit, orders);
}

}  // namespace

void ReviewVolumeHold(Session& session, Visit& visit) {
  const Job& job = visit.job;
  // A hold that waits for its victims has ordered nothing yet, so the refusal is of an earlier seat.
  if (!job.memory.hold.victims.empty() && job.memory.hold.free_since == kNever) return;
  const std::vector<Task*> held = HeldTasks(session, job);
  const auto refused = [&session](const Task* task) {
    return std::ranges::any_of(task->pod.claims, [&](const ClaimUse& use) {
      const Storage::Claim* claim = session.cluster().storage().FindClaim({task->pod.ns, use.name});
      return claim != nullptr && claim->just_refused;
    });
  };
  if (std::ranges::none_of(held, refused)) return;
  visit.volumes_awaited_since = job.memory.hold.free_since;
  for (Task* task : held) session.Unseat(*task);
}

void AwaitVolumes(Session& session) {
  for (Visit& visit : session.visits()) {
    if (std::ranges::all_of(visit.tasks, [](const Task* task) { return task->pod.claims.empty(); })) continue;
    visit.trigger.changes |= kStorageChanged;
    for (const LateBinder* binder : session.policy().hooks().late_binders)
      HoldForVolumes(session, visit, *binder);
  }
}

}  // namespace basalt
