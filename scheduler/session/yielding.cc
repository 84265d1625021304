#include "scheduler/session/yielding.h"

#include <algorithm>

#include "absl/container/btree_map.h"
#include "absl/strings/str_cat.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/session/holds.h"
#include "scheduler/session/kept_quota.h"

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
  if (holder.memory.hold.ends_deadlock) return session.rules().ForEviction(EvictionCause::kSplitGang);
  return session.rules().ForEviction(holder.queue == victim.queue ? EvictionCause::kPreempt
                                                                  : EvictionCause::kReclaim);
}

bool YieldsTo(const Task& task, const Job& holder) {
  return task.state == TaskState::kYielding && task.setback->yields_to == holder.key;
}

Tasks YieldingTo(const Session& session, const Job& holder) {
  Tasks victims;
  for (const std::string& uid : holder.memory.hold.victims) {
    Task* victim = session.cluster().FindTask(uid);
    if (victim != nullptr && YieldsTo(*victim, holder)) victims.push_back(victim);
  }
  return victims;
}

void Yield(Session& session, Task& victim, const Job& holder) {
  victim.EnsureSetback().yields_to = holder.key;
  session.Move(victim, TaskState::kYielding, victim.node);
}

void TakeBack(Session& session, Task& victim) { session.Move(victim, TaskState::kBound, victim.node); }

bool IsOpen(const Session& session, const Job& job, const SaveRequest& request) {
  return session.now() < request.deadline && !HasAnswered(job, request);
}

bool IsSaving(const Session& session, const Job& job) {
  return job.request && IsOpen(session, job, *job.request);
}

void WaitOn(Hold& hold, const SaveRequest& request) {
  std::erase_if(hold.requests, [&request](const SaveRequest& other) { return other.job == request.job; });
  hold.requests.push_back(request);
}

void List(Hold& hold, const Tasks& victims) {
  for (const Task* victim : victims) hold.victims.push_back(victim->pod.uid);
  std::ranges::sort(hold.victims);
  hold.victims.erase(std::ranges::unique(hold.victims).begin(), hold.victims.end());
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
    session.Notify({.job = job.key,
                    .reason = "CheckpointRequested",
                    .message = absl::StrCat("Asked to save within ", absl::FormatDuration(grace),
                                            ", to make room for ", holder.key.str()),
                    .warning = false});
  }
  WaitOn(holder.memory.hold, *job.request);
}

void Delete(Session& session, const Job& holder, Tasks victims) {
  const std::string purpose = absl::StrCat("to make room for ", holder.key.str());
  if (holder.memory.hold.ends_deadlock) {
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

bool CouldPreempt(const Session& session, const Task& claimant, const Tasks& victims) {
  const Job& job = *claimant.job;
  const Claim claim{job, claimant, claimant.requests()};
  return session.policy().Preempts() && job.may_preempt && claimant.pod.may_preempt && job.Missing() == 0 &&
         std::ranges::all_of(victims, [&](const Task* victim) {
           return victim->job->queue == job.queue &&
                  session.rules().MayPreempt(claim, *victim) == Eligibility::kYes &&
                  RulesBetween(session, job, *victim->job).MayEvict(job, *victim).allowed();
         });
}

// Whether the job lacks its minimum without its victims, so that they may go only with all the rest.
bool BreaksGang(const Session& session, const Job& holder, const Job& job) {
  return RulesBetween(session, holder, job).KeepsGangs() && job.MissingWithoutHeld() > 0;
}

// What was a surplus when it was chosen is none once the gang has lost other members.
bool SplitsAnyGang(const Session& session, const Job& holder) {
  return std::ranges::any_of(GroupByJob(YieldingTo(session, holder)), [&](const auto& entry) {
    const Job& job = *entry.second.front()->job;
    const int32_t running =
        job.count(TaskState::kBinding) + job.count(TaskState::kBound) + job.count(TaskState::kYielding);
    return running > std::ssize(entry.second) && BreaksGang(session, holder, job);
  });
}

// For victims of one job that have just been taken back. If they are saving, and a job that could have asked
// them itself counts on their room, they go on yielding to that one rather than make it start over.
void SpareOrPassOn(Session& session, const Tasks& victims) {
  Job& job = *victims.front()->job;
  session.Displace(job);
  if (!IsSaving(session, job)) return;
  Job* heir = nullptr;
  for (const Task* victim : victims) {
    for (Task* other : Tasks(victim->node->tasks)) {
      if (other->state != TaskState::kHeld || other->job->memory.hold.drains()) continue;
      if (!CouldPreempt(session, *other, victims)) continue;
      if (heir != nullptr && !session.rules().Before(*other->job, *heir)) continue;
      if (!SeatsHold(session, {other})) heir = other->job;
    }
  }
  if (heir == nullptr) return;
  Transaction transaction(session);
  for (Task* victim : victims) session.Evict(*victim);
  if (job.seated() > 0 && BreaksGang(session, *heir, job)) return;
  transaction.Commit();
  HoldRoom(session, *heir, victims);
  session.Displace(*heir);
}

// Victims may be going for a limit of the holder's queue or an ancestor, rather than for a node.
bool IsOverLimitWith(const Session& session, const Job& holder, const Job& spared) {
  const Rules& rules = session.rules();
  const auto over_limit = [&](const ResourceName& resource, Amount /*amount*/) {
    const Amount taken = holder.queue->usage.Taken(resource, Horizon::kSoon);
    if (spared.queue == holder.queue &&
        (taken > rules.Share(*holder.queue, resource) || UsesKeptQuota(session, holder, resource))) {
      return true;
    }
    if (spared.allocated[resource] == 0 || spared.queue == nullptr) return false;
    for (const Queue* above = holder.queue->parent; above != nullptr; above = above->parent) {
      if (spared.queue->IsWithin(*above) &&
          above->usage.Taken(resource, Horizon::kSoon) > rules.Ceiling(*above, resource))
        return true;
    }
    return taken > rules.Unreserved(*holder.queue, resource);
  };
  return holder.allocated.total().FindFirst(over_limit).has_value();
}

void SpareIfNeedless(Session& session, Job& holder, const Tasks& victims) {
  Transaction transaction(session);
  for (Task* victim : victims) TakeBack(session, *victim);
  const Tasks held = HeldTasks(session, holder);
  if (!Reseat(session, held) || !SeatsHold(session, held)) return;
  if (IsOverLimitWith(session, holder, *victims.front()->job)) return;
  transaction.Commit();
  for (const Task* victim : victims) std::erase(holder.memory.hold.victims, victim->pod.uid);
  holder.changed = true;
  SpareOrPassOn(session, victims);
}

// Closes the hold's requests that need no more waiting for.
Tasks TakeDue(Session& session, Job& holder) {
  const TasksByJob yielding = GroupByJob(YieldingTo(session, holder));
  std::vector<SaveRequest>& requests = holder.memory.hold.requests;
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
  const Job* holder = cluster.FindJob(victim.setback->yields_to);
  return holder != nullptr && holder->count(TaskState::kHeld) > 0 &&
         std::ranges::binary_search(holder->memory.hold.victims, victim.pod.uid);
}

}  // namespace

void Dismiss(Session& session, Job& holder, absl::Span<Task* const> victims) {
  Hold& hold = holder.memory.hold;
  Tasks all(victims.begin(), victims.end());
  for (const auto& [key, members] : GroupByJob(victims)) {
    Ask(session, holder, members);
    // If the gang goes whole, what yields to another holder must not be taken back alone.
    const Job& job = *members.front()->job;
    if (job.seated() > 0) continue;
    for (Task* task : job.tasks) {
      if (task->state != TaskState::kYielding || YieldsTo(*task, holder)) continue;
      // While a session opens, a task can still yield to a holder that is gone.
      if (Job* other = session.cluster().FindJob(task->setback->yields_to)) {
        std::erase(other->memory.hold.victims, task->pod.uid);
        session.Displace(*other);
      }
      all.push_back(task);
    }
  }
  List(hold, all);

  session.CountAgainstBrake(static_cast<int>(victims.size()));
  if (hold.requests.empty()) {
    for (Task* victim : all) session.Evict(*victim);
    Delete(session, holder, all);
  } else {
    for (Task* victim : all) Yield(session, *victim, holder);
  }
}

void InheritVictims(Session& session, Job& heir, Job& holder) {
  const Tasks victims = YieldingTo(session, holder);
  if (&heir == &holder || victims.empty()) return;
  for (Task* victim : victims) victim->setback->yields_to = heir.key;
  List(heir.memory.hold, victims);
  for (const SaveRequest& request : std::exchange(holder.memory.hold.requests, {}))
    WaitOn(heir.memory.hold, request);
  for (const Task* victim : victims) std::erase(holder.memory.hold.victims, victim->pod.uid);
}

void ResumeYielding(Session& session, Job& holder) {
  for (const std::string& uid : holder.memory.hold.victims) {
    Task* victim = session.cluster().FindTask(uid);
    if (victim == nullptr || victim->state != TaskState::kBound || victim->job == nullptr) continue;
    Yield(session, *victim, holder);
    session.Displace(*victim->job);
  }
  for (const SaveRequest& request : holder.memory.hold.requests) {
    Job* job = session.cluster().FindJob(request.job);
    if (job != nullptr) job->request = request;
  }
}

void SpareTheNeedless(Session& session, Job& holder) {
  if (holder.memory.hold.requests.empty() || holder.count(TaskState::kHeld) == 0) return;
  for (const auto& [key, victims] : GroupByJob(YieldingTo(session, holder))) {
    if (victims.front()->job->MissingWithoutHeld() > 0) {
      SpareIfNeedless(session, holder, victims);
      continue;
    }
    for (Task* victim : victims) SpareIfNeedless(session, holder, {victim});
  }
}

bool ReviewYielding(Session& session, Visit& visit) {
  Job& holder = visit.job;
  const Tasks due = TakeDue(session, holder);
  if (due.empty() && holder.memory.hold.requests.empty()) return true;
  if (!visit.valid || (holder.Missing() > 0 && session.rules().PlacesTogether(holder))) return false;
  if (session.EvictionsPermittedAt(1) == kNever || SplitsAnyGang(session, holder)) return false;
  const auto action_is_gone = [&](const Task* victim) {
    if (holder.memory.hold.ends_deadlock) return !session.rules().PlacesTogether(holder);
    return !(victim->job->queue == holder.queue ? session.policy().Preempts() : session.policy().Reclaims());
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
  for (const Task* victim : due) session.Displace(*victim->job);
  return true;
}

void WithdrawOrphans(Session& session) {
  Tasks orphans;
  std::ranges::copy_if(session.cluster().yielding(), std::back_inserter(orphans),
                       [&session](const Task* task) { return !HolderWaits(session.cluster(), *task); });
  for (const auto& [key, victims] : GroupByJob(orphans)) {
    for (Task* victim : victims) TakeBack(session, *victim);
    SpareOrPassOn(session, victims);
  }
  if (!orphans.empty()) session.AnnounceNow(kTaskSeated);
}

}  // namespace basalt
