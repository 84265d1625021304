#include "scheduler/session/refused_binds.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

constexpr absl::Duration kPatience = absl::Seconds(60);
constexpr absl::Duration kFirstBackoff = absl::Seconds(30);
constexpr absl::Duration kLongestBackoff = absl::Minutes(10);

std::vector<Task*> ReplaceableMembers(const Job& job) {
  std::vector<Task*> members;
  std::ranges::copy_if(job.tasks, std::back_inserter(members), [](const Task* task) {
    return task->state == TaskState::kBound && task->pod.has_controller;
  });
  return members;
}

bool NeverStarted(const Session& session, const Job& job) {
  return job.group && !job.persisted.had_minimum && session.framework().AwaitsGang(job);
}

// A pod whose containers have not started has no work to protect.
Verdict MayRelease(Session& session, const std::vector<Task*>& members) {
  const EvictionRules rules = session.framework().ForEviction(EvictionCause::kSplitGang);
  const Transaction trial(session);  // A disruption budget counts the earlier members.
  Verdict longest;
  for (Task* member : members) {
    if (member->pod.phase == PodPhase::kRunning) {
      const Verdict verdict = rules.MayEvict(*member->job, *member);
      if (!verdict.allowed() && (longest.allowed() || verdict.until > longest.until)) longest = verdict;
    }
    session.Evict(*member);
  }
  return longest;
}

void Release(Session& session, const std::vector<Task*>& members, const char* cause, absl::string_view why) {
  if (session.EvictionsPermittedAt(static_cast<int>(members.size())) > session.now()) return;
  for (Task* member : members) session.Evict(*member);
  session.CountAgainstRateLimit(static_cast<int>(members.size()));
  session.Delete(members, {.cause = cause, .message = absl::StrCat("because its gang cannot start: ", why)});
}

void GiveUp(Session& session, Job& job, const std::vector<Task*>& refused) {
  for (Task* task : refused) session.Unassign(*task);
  job.pre_bind_failure = nullptr;
  const bool gang_fails = NeverStarted(session, job);
  if (gang_fails) {
    job.bind_backoff.Extend(session.now(), kFirstBackoff, kLongestBackoff);
    if (const std::vector<Task*> members = ReplaceableMembers(job); MayRelease(session, members).allowed()) {
      Release(session, members, "bind-refused",
              "the API server keeps refusing to bind " + refused.front()->pod.name);
    }
  }
  for (Task* task : refused) {
    task->retry->not_placed_before = gang_fails ? job.bind_backoff.until : session.now() + kFirstBackoff;
  }
  session.BroadcastNow(kResourcesFreed);
}

bool IsStranded(const Session& session, const CycleState& cycle) {
  const Job& job = cycle.job;
  if (job.count(TaskState::kBound) == 0 || !cycle.placeable || !NeverStarted(session, job)) return false;
  const bool resources_are_coming =
      job.count(TaskState::kPipelined) > 0 && !job.persisted.reservation.drains();
  return !resources_are_coming &&
         job.count(TaskState::kBinding) + job.count(TaskState::kPendingEviction) == 0;
}

absl::Time ReleaseTime(const Session& session, const std::vector<Task*>& members) {
  absl::Time due = session.EvictionsPermittedAt(static_cast<int>(members.size()));
  for (const Task* member : members) {
    due = std::max(due, member->bound_at + kPatience);
    if (member->retry) due = std::max(due, member->retry->not_evicted_before);
  }
  return due;
}

}  // namespace

void ReviewRefusedBinds(Session& session, CycleState& cycle) {
  Job& job = cycle.job;
  if (job.count(TaskState::kBinding) == 0) return;

  // The others' binds are on their way, and their answers will wake the job.
  std::vector<Task*> resting;
  std::ranges::copy_if(job.tasks, std::back_inserter(resting), [](const Task* task) {
    return task->state == TaskState::kBinding && task->retry && task->retry->retry_at != kNever;
  });
  // The gang must not count on a node that has gone, nor be bound there if it comes back.
  std::erase_if(resting, [&session](Task* task) {
    if (task->node->present) return false;
    task->retry->retry_at = task->retry->refused_since = kNever;
    session.Unassign(*task);
    return true;
  });
  if (resting.empty()) return;
  std::ranges::sort(resting, {}, [](const Task* task) -> const std::string& { return task->pod.name; });

  absl::Time give_up_at = kNever;
  for (const Task* task : resting) give_up_at = std::min(give_up_at, task->retry->refused_since + kPatience);
  if (give_up_at <= session.now()) {
    if (std::ssize(resting) == job.count(TaskState::kBinding)) GiveUp(session, job, resting);
    return;
  }
  cycle.LookAgainAt(give_up_at);
  for (Task* task : resting) {
    if (task->retry->retry_at <= session.now()) {
      task->retry->retry_at = kNever;
      session.BindAgain(*task);
    }
    cycle.LookAgainAt(task->retry->retry_at);
  }
}

void ReleaseStrandedGangs(Session& session) {
  absl::Time not_before = session.now();
  for (CycleState& cycle : session.cycles()) {
    if (!IsStranded(session, cycle)) continue;
    const std::vector<Task*> members = ReplaceableMembers(cycle.job);
    if (members.empty()) continue;
    if (const absl::Time due = std::max(not_before, ReleaseTime(session, members)); session.now() < due) {
      cycle.LookAgainAt(due);
      continue;
    }
    if (const Verdict veto = MayRelease(session, members); !veto.allowed()) {
      cycle.hint.Add({kVictimsChanged, veto.until});
      continue;
    }
    ReleaseReservation(session, cycle.job);
    Release(session, members, "stranded", "its other members have found no nodes for a minute");
    session.Requeue(cycle.job);
    not_before = session.now() + absl::Seconds(1);  // The next may need no more than this one frees.
  }
}

}  // namespace basalt
