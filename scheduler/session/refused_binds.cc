#include "scheduler/session/refused_binds.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/session/holds.h"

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
  return job.group && !job.memory.had_minimum && session.rules().AwaitsGang(job);
}

// A pod whose containers have not started has no work to protect.
Verdict MayRelease(Session& session, const std::vector<Task*>& members) {
  const EvictionRules rules = session.rules().ForEviction(EvictionCause::kSplitGang);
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
  session.CountAgainstBrake(static_cast<int>(members.size()));
  session.Delete(members, {.cause = cause, .message = absl::StrCat("because its gang cannot start: ", why)});
}

void GiveUp(Session& session, Job& job, const std::vector<Task*>& refused) {
  for (Task* task : refused) session.Unseat(*task);
  job.volumes_timed_out = false;
  const bool gang_fails = NeverStarted(session, job);
  if (gang_fails) {
    job.bind_backoff.Extend(session.now(), kFirstBackoff, kLongestBackoff);
    if (const std::vector<Task*> members = ReplaceableMembers(job); MayRelease(session, members).allowed()) {
      Release(session, members, "bind-refused",
              "the API server keeps refusing to bind " + refused.front()->pod.name);
    }
  }
  for (Task* task : refused) {
    task->setback->not_placed_before = gang_fails ? job.bind_backoff.until : session.now() + kFirstBackoff;
  }
  session.AnnounceNow(kRoomFreed);
}

bool IsStranded(const Session& session, const Visit& visit) {
  const Job& job = visit.job;
  if (job.count(TaskState::kBound) == 0 || !visit.placeable || !NeverStarted(session, job)) return false;
  const bool room_comes = job.count(TaskState::kHeld) > 0 && !job.memory.hold.drains();
  return !room_comes && job.count(TaskState::kBinding) + job.count(TaskState::kYielding) == 0;
}

absl::Time ReleaseTime(const Session& session, const std::vector<Task*>& members) {
  absl::Time due = session.EvictionsPermittedAt(static_cast<int>(members.size()));
  for (const Task* member : members) {
    due = std::max(due, member->bound_at + kPatience);
    if (member->setback) due = std::max(due, member->setback->not_evicted_before);
  }
  return due;
}

}  // namespace

void ReviewRefusedBinds(Session& session, Visit& visit) {
  Job& job = visit.job;
  if (job.count(TaskState::kBinding) == 0) return;

  // The others' binds are on their way, and their answers will wake the job.
  std::vector<Task*> resting;
  std::ranges::copy_if(job.tasks, std::back_inserter(resting), [](const Task* task) {
    return task->state == TaskState::kBinding && task->setback && task->setback->retry_at != kNever;
  });
  if (resting.empty()) return;
  std::ranges::sort(resting, {}, [](const Task* task) -> const std::string& { return task->pod.name; });

  absl::Time give_up_at = kNever;
  for (const Task* task : resting)
    give_up_at = std::min(give_up_at, task->setback->refused_since + kPatience);
  if (give_up_at <= session.now()) {
    if (std::ssize(resting) == job.count(TaskState::kBinding)) GiveUp(session, job, resting);
    return;
  }
  visit.LookAgainAt(give_up_at);
  for (Task* task : resting) {
    if (task->setback->retry_at <= session.now()) {
      task->setback->retry_at = kNever;
      session.BindAgain(*task);
    }
    visit.LookAgainAt(task->setback->retry_at);
  }
}

void ReleaseStrandedGangs(Session& session) {
  absl::Time not_before = session.now();
  for (Visit& visit : session.visits()) {
    if (!IsStranded(session, visit)) continue;
    const std::vector<Task*> members = ReplaceableMembers(visit.job);
    if (members.empty()) continue;
    if (const absl::Time due = std::max(not_before, ReleaseTime(session, members)); session.now() < due) {
      visit.LookAgainAt(due);
      continue;
    }
    if (const Verdict veto = MayRelease(session, members); !veto.allowed()) {
      visit.trigger.Add({kVictimsChanged, veto.until});
      continue;
    }
    ReleaseRoom(session, visit.job);
    Release(session, members, "stranded", "its other members have found no room for a minute");
    session.Displace(visit.job);
    not_before = session.now() + absl::Seconds(1);  // The next may need no more than this one's room.
  }
}

}  // namespace basalt
