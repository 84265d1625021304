#include "scheduler/session/reservations/pending_evictions.h"

#include <algorithm>

#include "absl/container/btree_map.h"
#include "absl/strings/str_cat.h"
#include "scheduler/session/handle.h"
#include "scheduler/session/kept_quota.h"
#include "scheduler/session/reservations/moves.h"
#include "scheduler/session/reservations/pipelined.h"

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

// For victims that the preemptor's own search did not choose.
EvictionCause CauseBetween(const Job& preemptor, const Job& victim_job) {
  if (preemptor.persisted.reservation.ends_deadlock) return EvictionCause::kSplitGang;
  return preemptor.queue == victim_job.queue ? EvictionCause::kPreempt : EvictionCause::kReclaim;
}

EvictionCause CauseOf(const Job& preemptor, const Task& victim) {
  return preemptor.persisted.reservation.victims.at(victim.pod.uid);
}

bool IsPendingFor(const Task& task, const Job& preemptor) {
  return task.state == TaskState::kPendingEviction && task.retry->preemptor == preemptor.key;
}

Tasks PendingFor(const Session& session, const Job& preemptor) {
  Tasks victims;
  for (const auto& [uid, cause] : preemptor.persisted.reservation.victims) {
    Task* victim = session.cluster().FindTask(uid);
    if (victim != nullptr && IsPendingFor(*victim, preemptor)) victims.push_back(victim);
  }
  return victims;
}

void MakePending(Session& session, Task& victim, const Job& preemptor) {
  victim.EnsureRetryState().preemptor = preemptor.key;
  session.Move(victim, TaskState::kPendingEviction, victim.node);
}

void TakeBack(Session& session, Task& victim) { session.Move(victim, TaskState::kBound, victim.node); }

bool IsOpen(const Session& session, const Job& job, const EvictionNotice& notice) {
  // These are the hooks that are on for any cause, since another preemptor may have given the notice.
  const auto& hooks = session.profile().hooks().split_gangs.pre_evicts;
  return session.now() < notice.deadline &&
         std::ranges::none_of(hooks, [&](const PreEvict* hook) { return hook->IsReady(job, notice); });
}

bool HasOpenNotice(const Session& session, const Job& job) {
  return job.notice && IsOpen(session, job, *job.notice);
}

// `victims` are of one job. While it has a notice, even its members with no grace period wait.
void GiveNotice(Session& session, Job& preemptor, const Tasks& victims, EvictionCause cause) {
  Job& job = *victims.front()->job;
  if (!HasOpenNotice(session, job)) {
    const EvictionRules rules = session.framework().ForEviction(cause);
    absl::Duration grace;
    for (const Task* victim : victims) {
      if (victim->pod.phase != PodPhase::kRunning) continue;
      for (const PreEvict* hook : rules.pre_evicts()) grace = std::max(grace, hook->GracePeriod(*victim));
    }
    if (grace <= absl::ZeroDuration()) return;
    EvictionNotice notice{job.key, WholeSeconds(session.now()), absl::InfinitePast(), session.now() + grace};
    Handle handle(session);
    for (const PreEvict* hook : rules.pre_evicts()) hook->OnNotice(handle, preemptor, job, notice);
    job.notice = notice;
  }
  session.reservations().AddNotice(preemptor, *job.notice);
}

EvictionBatch BatchFor(const Job& preemptor, EvictionCause cause) {
  const std::string purpose = absl::StrCat("to make room for ", preemptor.key.str());
  if (cause == EvictionCause::kSplitGang)
    return {preemptor.key, "deadlock", purpose + " (neither gang could regain its minimum)"};
  if (cause == EvictionCause::kConsolidate)
    return {preemptor.key, "consolidate", purpose + " (it moves to another node)"};
  if (cause == EvictionCause::kPreempt)
    return {preemptor.key, "preempt", absl::StrCat(purpose, " (priority ", preemptor.priority, ")")};
  return {preemptor.key, "reclaim", absl::StrCat(purpose, " (queue ", preemptor.queue->name().view(), ")")};
}

void Delete(Session& session, const Job& preemptor, const Tasks& victims) {
  absl::btree_map<EvictionCause, Tasks> by_cause;
  for (Task* victim : victims) by_cause[CauseOf(preemptor, *victim)].push_back(victim);
  for (const auto& [cause, tasks] : by_cause) session.Delete(tasks, BatchFor(preemptor, cause));
}

bool CouldPreempt(const Session& session, const Task& task, const Tasks& victims) {
  const Job& job = *task.job;
  const Preemptor preemptor{job, task, task.requests()};
  const Framework& framework = session.framework();
  return session.profile().FindEvictor(EvictionCause::kPreempt) != nullptr && job.may_preempt &&
         task.pod.may_preempt && job.Missing() == 0 && std::ranges::all_of(victims, [&](const Task* victim) {
           return victim->job->queue == job.queue &&
                  framework.MayPreempt(preemptor, *victim) == Eligibility::kYes &&
                  framework.ForEviction(CauseBetween(job, *victim->job)).MayEvict(job, *victim).allowed();
         });
}

// Whether the job lacks its minimum without its victims, so that they may be evicted only with all the rest.
bool BreaksGang(const Session& session, const Job& job, EvictionCause cause) {
  return session.framework().ForEviction(cause).KeepsGangs() && job.MissingWithoutPipelined() > 0;
}

// A pod that was elastic when it was chosen no longer is once its gang has lost other members.
bool SplitsAnyGang(const Session& session, const Job& preemptor) {
  return std::ranges::any_of(GroupByJob(PendingFor(session, preemptor)), [&](const auto& entry) {
    const Task& first = *entry.second.front();
    const Job& job = *first.job;
    const int32_t running = job.count(TaskState::kBinding) + job.count(TaskState::kBound) +
                            job.count(TaskState::kPendingEviction);
    return running > std::ssize(entry.second) && BreaksGang(session, job, CauseOf(preemptor, first));
  });
}

// For victims of one job that have just been taken back. If their notice is still open, and a job that could
// have preempted them itself counts on their resources, they become its victims, so that it need not start
// over.
void ReprieveOrPassOn(Session& session, const Tasks& victims) {
  Job& job = *victims.front()->job;
  session.Requeue(job);
  if (!HasOpenNotice(session, job)) return;
  Job* new_preemptor = nullptr;
  for (const Task* victim : victims) {
    for (Task* other : Tasks(victim->node->tasks)) {
      if (other->state != TaskState::kPipelined || other->job->persisted.reservation.drains()) continue;
      if (!CouldPreempt(session, *other, victims)) continue;
      if (new_preemptor != nullptr && !session.framework().Before(*other->job, *new_preemptor)) continue;
      if (!AssignmentsHold(session, {other})) new_preemptor = other->job;
    }
  }
  if (new_preemptor == nullptr) return;
  const EvictionCause cause = CauseBetween(*new_preemptor, job);
  Transaction transaction(session);
  for (Task* victim : victims) session.Evict(*victim);
  if (job.assigned() > 0 && BreaksGang(session, job, cause)) return;
  transaction.Commit();
  BeginEviction(session, *new_preemptor, victims, cause);
  session.Requeue(*new_preemptor);
}

// Victims may have been chosen for a limit of the preemptor's queue or an ancestor, rather than for a node.
bool IsOverLimitWith(const Session& session, const Job& preemptor, const Job& reprieved) {
  const Framework& framework = session.framework();
  const auto over_limit = [&](const ResourceName& resource, Amount /*amount*/) {
    const Amount taken = preemptor.queue->usage.Taken(resource, Horizon::kSoon);
    if (reprieved.queue == preemptor.queue && (taken > framework.Deserved(*preemptor.queue, resource) ||
                                               UsesKeptQuota(session, preemptor, resource))) {
      return true;
    }
    if (reprieved.allocated[resource] == 0 || reprieved.queue == nullptr) return false;
    for (const Queue* above = preemptor.queue->parent; above != nullptr; above = above->parent) {
      if (reprieved.queue->IsWithin(*above) &&
          above->usage.Taken(resource, Horizon::kSoon) > framework.RealCapability(*above, resource))
        return true;
    }
    return taken > framework.Unreserved(*preemptor.queue, resource);
  };
  return preemptor.allocated.total().FindFirst(over_limit).has_value();
}

void ReprieveIfUnneeded(Session& session, Job& preemptor, const Tasks& victims) {
  Transaction transaction(session);
  for (Task* victim : victims) TakeBack(session, *victim);
  const Tasks pipelined = PipelinedTasks(session, preemptor);
  if (!Reassign(session, pipelined) || !AssignmentsHold(session, pipelined)) return;
  if (IsOverLimitWith(session, preemptor, *victims.front()->job)) return;
  transaction.Commit();
  for (const Task* victim : victims) session.reservations().RemoveVictim(preemptor, victim->pod.uid);
  ReprieveOrPassOn(session, victims);
}

// Removes the notices that need no more waiting for, and returns the victims that are due.
Tasks TakeDue(Session& session, Job& preemptor) {
  const TasksByJob pending = GroupByJob(PendingFor(session, preemptor));
  Tasks due;
  for (const EvictionNotice& notice : std::vector(preemptor.persisted.reservation.notices)) {
    if (const auto victims = pending.find(notice.job); victims != pending.end()) {
      if (IsOpen(session, *victims->second.front()->job, notice)) continue;
      due.insert(due.end(), victims->second.begin(), victims->second.end());
    }
    session.reservations().RemoveNotice(preemptor, notice.job);
  }
  return preemptor.persisted.reservation.notices.empty() ? PendingFor(session, preemptor) : due;
}

bool PreemptorWaits(const Cluster& cluster, const Task& victim) {
  const Job* preemptor = cluster.FindJob(victim.retry->preemptor);
  return preemptor != nullptr && preemptor->count(TaskState::kPipelined) > 0 &&
         preemptor->persisted.reservation.victims.contains(victim.pod.uid);
}

}  // namespace

void BeginEviction(Session& session, Job& preemptor, absl::Span<Task* const> victims, EvictionCause cause) {
  Reservations& reservations = session.reservations();
  reservations.Reserve(preemptor, Reservation::Kind::kPreemption, session.now());
  reservations.SetCause(preemptor, cause);
  Tasks all(victims.begin(), victims.end());
  for (const auto& [key, members] : GroupByJob(victims)) {
    GiveNotice(session, preemptor, members, cause);
    // If the gang is evicted whole, its members that another preemptor chose must not be reprieved alone.
    const Job& job = *members.front()->job;
    if (job.assigned() > 0) continue;
    for (Task* task : job.tasks) {
      if (task->state != TaskState::kPendingEviction || IsPendingFor(*task, preemptor)) continue;
      // While a session opens, that preemptor may be gone.
      if (Job* other = session.cluster().FindJob(task->retry->preemptor)) {
        reservations.RemoveVictim(*other, task->pod.uid);
        session.Requeue(*other);
      }
      all.push_back(task);
    }
  }
  for (const Task* victim : all) reservations.AddVictim(preemptor, victim->pod.uid, cause);
  session.CountAgainstRateLimit(static_cast<int>(victims.size()));
  if (preemptor.persisted.reservation.notices.empty()) {
    for (Task* victim : all) session.Evict(*victim);
    Delete(session, preemptor, all);
  } else {
    for (Task* victim : all) MakePending(session, *victim, preemptor);
  }
}

void InheritVictims(Session& session, Job& new_preemptor, Job& preemptor) {
  const Tasks victims = PendingFor(session, preemptor);
  if (&new_preemptor == &preemptor || victims.empty()) return;
  Reservations& reservations = session.reservations();
  for (Task* victim : victims) {
    victim->retry->preemptor = new_preemptor.key;
    reservations.AddVictim(new_preemptor, victim->pod.uid, CauseBetween(new_preemptor, *victim->job));
  }
  for (const Task* victim : victims) reservations.RemoveVictim(preemptor, victim->pod.uid);
  for (const EvictionNotice& notice : std::vector(preemptor.persisted.reservation.notices)) {
    reservations.AddNotice(new_preemptor, notice);
    reservations.RemoveNotice(preemptor, notice.job);
  }
}

void ResumePendingEvictions(Session& session, Job& preemptor) {
  for (const auto& [uid, cause] : std::map(preemptor.persisted.reservation.victims)) {
    Task* victim = session.cluster().FindTask(uid);
    const bool known = victim != nullptr && victim->job != nullptr;
    if (cause == EvictionCause::kUnknown)
      session.reservations().AddVictim(preemptor, uid,
                                       CauseBetween(preemptor, known ? *victim->job : preemptor));
    if (!known || victim->state != TaskState::kBound) continue;
    MakePending(session, *victim, preemptor);
    session.Requeue(*victim->job);
  }
  for (const EvictionNotice& notice : preemptor.persisted.reservation.notices) {
    if (Job* job = session.cluster().FindJob(notice.job)) job->notice = notice;
  }
}

void ReprieveUnneeded(Session& session, Job& preemptor) {
  if (preemptor.persisted.reservation.notices.empty() || preemptor.count(TaskState::kPipelined) == 0) return;
  for (const auto& [key, victims] : GroupByJob(PendingFor(session, preemptor))) {
    if (victims.front()->job->MissingWithoutPipelined() > 0) {
      ReprieveIfUnneeded(session, preemptor, victims);
      continue;
    }
    for (Task* victim : victims) {
      Tasks together = {victim};
      if (victim->sub_group != nullptr && !victim->sub_group->ready()) {
        together = victims;
        std::erase_if(together, [victim](const Task* each) { return each->sub_group != victim->sub_group; });
      }
      std::erase_if(together, [&preemptor](const Task* each) { return !IsPendingFor(*each, preemptor); });
      if (!together.empty() && together.front() == victim) ReprieveIfUnneeded(session, preemptor, together);
    }
  }
}

bool ReviewPendingEvictions(Session& session, CycleState& cycle) {
  Job& preemptor = cycle.job;
  const Framework& framework = session.framework();
  const Tasks due = TakeDue(session, preemptor);
  if (due.empty() && preemptor.persisted.reservation.notices.empty()) return true;
  if (!cycle.valid || (preemptor.Missing() > 0 && framework.PlacesTogether(preemptor))) return false;
  if (session.EvictionsPermittedAt(1) == kNever || SplitsAnyGang(session, preemptor)) return false;
  const auto cause_is_gone = [&](const Task* victim) {
    const EvictionCause cause = CauseOf(preemptor, *victim);
    if (cause == EvictionCause::kSplitGang) return !framework.PlacesTogether(preemptor);
    if (cause == EvictionCause::kConsolidate) {
      return session.profile().FindEvictor(cause) == nullptr || victim->job->priority > preemptor.priority ||
             !HasDestination(session.cluster(), *victim);
    }
    // Either job may have moved to another queue since.
    const bool same_queue = victim->job->queue == preemptor.queue;
    return session.profile().FindEvictor(cause) == nullptr ||
           same_queue != (cause == EvictionCause::kPreempt);
  };
  if (std::ranges::any_of(PendingFor(session, preemptor), cause_is_gone)) return false;

  Transaction transaction(session);
  for (Task* victim : due) TakeBack(session, *victim);
  for (Task* victim : due) {
    if (!victim->job->group ||
        !framework.ForEviction(CauseOf(preemptor, *victim)).MayEvict(preemptor, *victim).allowed())
      return false;
    session.Evict(*victim);
  }
  transaction.Commit();
  Delete(session, preemptor, due);
  for (const Task* victim : due) session.Requeue(*victim->job);
  return true;
}

void ReprieveOrphans(Session& session) {
  Tasks orphans;
  std::ranges::copy_if(session.cluster().pending_evictions(), std::back_inserter(orphans),
                       [&session](const Task* task) { return !PreemptorWaits(session.cluster(), *task); });
  for (const auto& [key, victims] : GroupByJob(orphans)) {
    for (Task* victim : victims) TakeBack(session, *victim);
    ReprieveOrPassOn(session, victims);
  }
  if (!orphans.empty()) session.BroadcastNow(kTaskAssigned);
}

}  // namespace basalt
