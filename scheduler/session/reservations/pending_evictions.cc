#include "scheduler/session/reservations/pending_evictions.h"

#include <algorithm>

#include "absl/container/btree_map.h"
#include "absl/strings/str_cat.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/session/kept_quota.h"
#include "scheduler/session/reservations/reservations.h"

namespace basalt {
namespace {

using Tasks = std::vector<Task*>;
using TasksByJob = absl::btree_map<JobKey, Tasks>;

TasksByJob GroupByJob(absl::Span<Task* const> tasks) {
  TasksByJob groups;
  for (Task* task : tasks) groups[task->job->key].push_back(task);
  for (auto& [key, members] : groups) {
    std::ranges::sort(members, {}, [](const Task* task) { return std::tie(task->ordinal, task->pod.name); });
  }
  return groups;
}

EvictionRules RulesBetween(const Session& session, const Job& holder, const Job& victim) {
  if (holder.persisted.reservation.ends_deadlock)
    return session.framework().ForEviction(EvictionCause::kSplitGang);
  return session.framework().ForEviction(holder.queue == victim.queue ? EvictionCause::kPreempt
                                                                      : EvictionCause::kReclaim);
}

bool YieldsTo(const Task& task, const Job& holder) {
  return task.state == TaskState::kPendingEviction && task.retry->preemptor == holder.key;
}

Tasks YieldingTo(const Session& session, const Job& holder) {
  Tasks victims;
  for (const std::string& uid : holder.persisted.reservation.victims) {
    Task* victim = session.cluster().FindTask(uid);
    if (victim != nullptr && YieldsTo(*victim, holder)) victims.push_back(victim);
  }
  return victims;
}

void Yield(Session& session, Task& victim, const Job& holder) {
  victim.EnsureRetryState().preemptor = holder.key;
  session.Move(victim, TaskState::kPendingEviction, victim.node);
}

void TakeBack(Session& session, Task& victim) { session.Move(victim, TaskState::kBound, victim.node); }

bool IsOpen(const Session& session, const Job& job, const SaveRequest& request) {
  return session.now() < request.deadline && !HasAnswered(job, request);
}

bool IsSaving(const Session& session, const Job& job) {
  return job.request && IsOpen(session, job, *job.request);
}

void WaitOn(Reservation& reservation, const SaveRequest& request) {
  std::erase_if(reservation.requests,
                [&request](const SaveRequest& other) { return other.job == request.job; });
  reservation.requests.push_back(request);
}

void List(Reservation& reservation, const Tasks& victims) {
  for (const Task* victim : victims) reservation.victims.push_back(victim->pod.uid);
  std::ranges::sort(reservation.victims);
  reservation.victims.erase(std::ranges::unique(reservation.victims).begin(), reservation.victims.end());
}

void Ask(Session& session, Job& holder, const Tasks& victims) {
  Job& job = *victims.front()->job;
  const EvictionRules rules = RulesBetween(session, holder, job);
  absl::Duration grace;
  for (const Task* victim : victims) {
    if (victim->pod.phase == PodPhase::kRunning) grace = std::max(grace, rules.TimeToSave(*victim));
  }
  // While a job saves, even its members with no grace wait.
  if (!IsSaving(session, job)) {
    if (grace <= absl::ZeroDuration()) return;
    job.request = {job.key, WholeSeconds(session.now()), job.checkpoint.reported, session.now() + grace};
    session.RecordEvent({.job = job.key,
                         .reason = "CheckpointRequested",
                         .message = absl::StrCat("Asked to save within ", absl::FormatDuration(grace),
                                                 ", to make room for ", holder.key.str()),
                         .warning = false});
  }
  WaitOn(holder.persisted.reservation, *job.request);
}

void Delete(Session& session, const Job& holder, Tasks victims) {
  const std::string purpose = absl::StrCat("to make room for ", holder.key.str());
  if (holder.persisted.reservation.ends_deadlock) {
    session.Delete(victims, {holder.key, "deadlock", purpose + " (neither gang could regain its minimum)"});
    return;
  }
  const auto reclaimed = std::ranges::stable_partition(
      victims, [&holder](const Task* victim) { return victim->job->queue == holder.queue; });
  session.Delete(Tasks(victims.begin(), reclaimed.begin()),
                 {holder.key, "preempt", absl::StrCat(purpose, " (priority ", holder.priority, ")")});
  session.Delete(
      Tasks(reclaimed.begin(), reclaimed.end()),
      {holder.key, "reclaim", absl::StrCat(purpose, " (queue ", holder.queue->name().view(), ")")});
}

bool CouldPreempt(const Session& session, const Task& task, const Tasks& victims) {
  const Job& job = *task.job;
  const Preemptor preemptor{job, task, task.requests()};
  return session.profile().Preempts() && job.may_preempt && task.pod.may_preempt && job.Missing() == 0 &&
         std::ranges::all_of(victims, [&](const Task* victim) {
           return victim->job->queue == job.queue &&
                  session.framework().MayPreempt(preemptor, *victim) == Eligibility::kYes &&
                  RulesBetween(session, job, *victim->job).MayEvict(job, *victim).allowed();
         });
}

// Whether the job lacks its minimum without its victims, so that they may go only with all the rest.
bool BreaksGang(const Session& session, const Job& holder, const Job& job) {
  return RulesBetween(session, holder, job).KeepsGangs() && job.MissingWithoutPipelined() > 0;
}

// What was a elastic pods when it was chosen is none once the gang has lost other members.
bool SplitsAnyGang(const Session& session, const Job& holder) {
  return std::ranges::any_of(GroupByJob(YieldingTo(session, holder)), [&](const auto& entry) {
    const Job& job = *entry.second.front()->job;
    const int32_t running = job.count(TaskState::kBinding) + job.count(TaskState::kBound) +
                            job.count(TaskState::kPendingEviction);
    return running > std::ssize(entry.second) && BreaksGang(session, holder, job);
  });
}

// For victims of one job that have just been taken back. If they are saving, and a job that could have asked
// them itself counts on their room, they go on yielding to that one rather than make it start over.
void SpareOrPassOn(Session& session, const Tasks& victims) {
  Job& job = *victims.front()->job;
  session.Requeue(job);
  if (!IsSaving(session, job)) return;
  Job* heir = nullptr;
  for (const Task* victim : victims) {
    for (Task* other : Tasks(victim->node->tasks)) {
      if (other->state != TaskState::kPipelined || other->job->persisted.reservation.drains()) continue;
      if (!CouldPreempt(session, *other, victims)) continue;
      if (heir != nullptr && !session.framework().Before(*other->job, *heir)) continue;
      if (!AssignmentsHold(session, {other})) heir = other->job;
    }
  }
  if (heir == nullptr) return;
  Transaction transaction(session);
  for (Task* victim : victims) session.Evict(*victim);
  if (job.assigned() > 0 && BreaksGang(session, *heir, job)) return;
  transaction.Commit();
  HoldRoom(session, *heir, victims);
  session.Requeue(*heir);
}

// Victims may be going for a limit of the holder's queue or an ancestor, rather than for a node.
bool IsOverLimitWith(const Session& session, const Job& holder, const Job& spared) {
  const Framework& rules = session.framework();
  const auto over_limit = [&](const ResourceName& resource, Amount /*amount*/) {
    const Amount taken = holder.queue->usage.Taken(resource, Horizon::kSoon);
    if (spared.queue == holder.queue &&
        (taken > rules.Deserved(*holder.queue, resource) || UsesKeptQuota(session, holder, resource))) {
      return true;
    }
    if (spared.allocated[resource] == 0 || spared.queue == nullptr) return false;
    for (const Queue* above = holder.queue->parent; above != nullptr; above = above->parent) {
      if (spared.queue->IsWithin(*above) &&
          above->usage.Taken(resource, Horizon::kSoon) > rules.RealCapability(*above, resource))
        return true;
    }
    return taken > rules.Unreserved(*holder.queue, resource);
  };
  return holder.allocated.total().FindFirst(over_limit).has_value();
}

void SpareIfNeedless(Session& session, Job& holder, const Tasks& victims) {
  Transaction transaction(session);
  for (Task* victim : victims) TakeBack(session, *victim);
  const Tasks pipelined = PipelinedTasks(session, holder);
  if (!Reassign(session, pipelined) || !AssignmentsHold(session, pipelined)) return;
  if (IsOverLimitWith(session, holder, *victims.front()->job)) return;
  transaction.Commit();
  for (const Task* victim : victims) std::erase(holder.persisted.reservation.victims, victim->pod.uid);
  holder.changed = true;
  SpareOrPassOn(session, victims);
}

// Closes the hold's requests that need no more waiting for.
Tasks TakeDue(Session& session, Job& holder) {
  const TasksByJob yielding = GroupByJob(YieldingTo(session, holder));
  std::vector<SaveRequest>& requests = holder.persisted.reservation.requests;
  Tasks due;
  holder.changed |= std::erase_if(requests, [&](const SaveRequest& request) {
                      const auto victims = yielding.find(request.job);
                      if (victims == yielding.end()) return true;
                      if (IsOpen(session, *victims->second.front()->job, request)) return false;
                      due.insert(due.end(), victims->second.begin(), victims->second.end());
                      return true;
                    }) > 0;
  return requests.empty() ? YieldingTo(session, holder) : due;
}

bool HolderWaits(const Cluster& cluster, const Task& victim) {
  const Job* holder = cluster.FindJob(victim.retry->preemptor);
  return holder != nullptr && holder->count(TaskState::kPipelined) > 0 &&
         std::ranges::binary_search(holder->persisted.reservation.victims, victim.pod.uid);
}

}  // namespace

void Dismiss(Session& session, Job& holder, absl::Span<Task* const> victims) {
  Reservation& reservation = holder.persisted.reservation;
  Tasks all(victims.begin(), victims.end());
  for (const auto& [key, members] : GroupByJob(victims)) {
    Ask(session, holder, members);
    // If the gang goes whole, what yields to another holder must not be taken back alone.
    const Job& job = *members.front()->job;
    if (job.assigned() > 0) continue;
    for (Task* task : job.tasks) {
      if (task->state != TaskState::kPendingEviction || YieldsTo(*task, holder)) continue;
      // While a session opens, a task can still yield to a holder that is gone.
      if (Job* other = session.cluster().FindJob(task->retry->preemptor)) {
        std::erase(other->persisted.reservation.victims, task->pod.uid);
        session.Requeue(*other);
      }
      all.push_back(task);
    }
  }
  List(reservation, all);

  session.CountAgainstRateLimit(static_cast<int>(victims.size()));
  if (reservation.requests.empty()) {
    for (Task* victim : all) session.Evict(*victim);
    Delete(session, holder, all);
  } else {
    for (Task* victim : all) Yield(session, *victim, holder);
  }
}

void InheritVictims(Session& session, Job& heir, Job& holder) {
  const Tasks victims = YieldingTo(session, holder);
  if (&heir == &holder || victims.empty()) return;
  for (Task* victim : victims) victim->retry->preemptor = heir.key;
  List(heir.persisted.reservation, victims);
  for (const SaveRequest& request : std::exchange(holder.persisted.reservation.requests, {}))
    WaitOn(heir.persisted.reservation, request);
  for (const Task* victim : victims) std::erase(holder.persisted.reservation.victims, victim->pod.uid);
}

void ResumeYielding(Session& session, Job& holder) {
  for (const std::string& uid : holder.persisted.reservation.victims) {
    Task* victim = session.cluster().FindTask(uid);
    if (victim == nullptr || victim->state != TaskState::kBound || victim->job == nullptr) continue;
    Yield(session, *victim, holder);
    session.Requeue(*victim->job);
  }
  for (const SaveRequest& request : holder.persisted.reservation.requests) {
    Job* job = session.cluster().FindJob(request.job);
    if (job != nullptr) job->request = request;
  }
}

void SpareTheNeedless(Session& session, Job& holder) {
  if (holder.persisted.reservation.requests.empty() || holder.count(TaskState::kPipelined) == 0) return;
  for (const auto& [key, victims] : GroupByJob(YieldingTo(session, holder))) {
    if (victims.front()->job->MissingWithoutPipelined() > 0) {
      SpareIfNeedless(session, holder, victims);
      continue;
    }
    for (Task* victim : victims) SpareIfNeedless(session, holder, {victim});
  }
}

bool ReviewYielding(Session& session, CycleState& cycle) {
  Job& holder = cycle.job;
  const Tasks due = TakeDue(session, holder);
  if (due.empty() && holder.persisted.reservation.requests.empty()) return true;
  if (!cycle.valid || (holder.Missing() > 0 && session.framework().PlacesTogether(holder))) return false;
  if (session.EvictionsPermittedAt(1) == kNever || SplitsAnyGang(session, holder)) return false;
  const auto action_is_gone = [&](const Task* victim) {
    if (holder.persisted.reservation.ends_deadlock) return !session.framework().PlacesTogether(holder);
    return !(victim->job->queue == holder.queue ? session.profile().Preempts()
                                                : session.profile().Reclaims());
  };
  if (std::ranges::any_of(YieldingTo(session, holder), action_is_gone)) return false;

  Transaction transaction(session);
  for (Task* victim : due) TakeBack(session, *victim);
  for (Task* victim : due) {
    const Job& job = *victim->job;
    if (!job.group || !RulesBetween(session, holder, job).MayEvict(holder, *victim).allowed()) return false;
    session.Evict(*victim);
  }
  transaction.Commit();
  Delete(session, holder, due);
  for (const Task* victim : due) session.Requeue(*victim->job);
  return true;
}

void WithdrawOrphans(Session& session) {
  Tasks orphans;
  std::ranges::copy_if(session.cluster().pending_evictions(), std::back_inserter(orphans),
                       [&session](const Task* task) { return !HolderWaits(session.cluster(), *task); });
  for (const auto& [key, victims] : GroupByJob(orphans)) {
    for (Task* victim : victims) TakeBack(session, *victim);
    SpareOrPassOn(session, victims);
  }
  if (!orphans.empty()) session.BroadcastNow(kTaskAssigned);
}

}  // namespace basalt
