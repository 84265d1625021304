#include "scheduler/session/opening.h"

#include <algorithm>
#include <ranges>

#include "scheduler/model/checkpoint.h"
#include "scheduler/model/kept_room.h"
#include "scheduler/model/preemptable.h"
#include "scheduler/session/holds.h"
#include "scheduler/session/late_binding.h"
#include "scheduler/session/refused_binds.h"
#include "scheduler/session/yielding.h"

namespace basalt {
namespace {

using Cause = Wait::Cause;

// How long an admitted job keeps its quota from others while its pods do not come.
constexpr absl::Duration kPatienceWithPods = absl::Minutes(5);

void Restore(Session& session, Job& job) {
  if (!job.group || std::exchange(job.restored, true)) return;
  const GroupPhase phase = job.group->status.phase.value_or(GroupPhase::kPending);
  job.admitted |= phase != GroupPhase::kPending;
  job.started |= phase != GroupPhase::kPending && phase != GroupPhase::kInqueue;

  const GroupMemory& stored = job.group->memory;
  job.memory.had_minimum |= stored.had_minimum;
  job.memory.marked |= stored.marked;
  job.memory.reports_checkpoints |= stored.reports_checkpoints;
  job.memory.succeeded = job.memory.succeeded.Max(stored.succeeded);
  // No scheduler wrote these on a group that has appeared since this one began: it is a copy, or a forgery.
  if (session.view().serial > 1) return;
  job.memory.evicted_at = std::min(job.memory.evicted_at, stored.evicted_at);
  if (job.memory.hold.seats.empty() && !stored.hold.seats.empty()) {
    job.memory.hold = stored.hold;
    RestoreHold(session, job);
  }
}

// Whether it was bound other than as a member of this gang: by another scheduler, under a conf without gangs,
// or for an earlier PodGroup of the same name. One that a controller has made for it may be a little younger.
bool MayBeAtWork(const Session& session, const Task& task) {
  if (task.state != TaskState::kBound) return false;
  if (!task.pod.placed_by_basalt) return true;
  const Job& job = *task.job;
  if (!job.group) return false;
  return !session.rules().PlacesTogether(job) || task.bound_at + absl::Minutes(1) < job.group->created;
}

// A job whose pods all wait has begun again, and its earlier run counts for nothing.
void ForgetEarlierRun(Job& job) {
  const int32_t new_pods = job.count(TaskState::kWaiting) + job.count(TaskState::kGated);
  if (new_pods == 0 || job.at_work() || job.count(TaskState::kSucceeded) > 0) return;
  job.memory.had_minimum = false;
  job.memory.succeeded = {};
}

void RememberSuccesses(Job& job) {
  if (!job.group || !job.spec().min_resources || job.finished()) {
    job.memory.succeeded = {};
    return;
  }
  if (job.count(TaskState::kSucceeded) == 0) return;
  Resources succeeded;
  for (const Task* task : job.tasks) {
    if (task->state == TaskState::kSucceeded) succeeded += task->requests();
  }
  job.memory.succeeded = job.memory.succeeded.Max(succeeded);
}

// Notes what must not be forgotten when pods go.
void Remember(const Session& session, Job& job) {
  if (!job.changed) return;
  ForgetEarlierRun(job);
  RememberSuccesses(job);
  for (const Task* task : job.tasks) {
    job.memory.marked |= IsMarkedPreemptable(task->pod);
    job.memory.had_minimum = job.memory.had_minimum || MayBeAtWork(session, *task);
  }
  const int32_t confirmed = job.count(TaskState::kBound) + job.count(TaskState::kSucceeded);
  if (job.group && confirmed >= std::max(1, job.min_member()) && job.MissingWithoutHeld() == 0) {
    // With roles, the confirmed members need not be the ones that make the minimum.
    if (!job.roles.empty() && job.count(TaskState::kBinding) > 0) return;
    job.memory.had_minimum = job.started = true;
    job.memory.evicted_at = kNever;
    job.bind_backoff = {};
  }
}

// Takes in checkpoint reports and tells users of their mistakes, once for each version of an object.
void ReadSettings(Session& session, Job& job) {
  if (!job.changed) return;
  const auto& checks = session.policy().hooks().settings_checks;
  std::vector<std::string> mistakes;
  const auto report = [&](const PodRef& pod) {
    for (std::string& mistake : std::exchange(mistakes, {})) {
      session.Notify({job.key, pod, "InvalidSetting", std::move(mistake)});
    }
  };
  const auto read_reports = [&](const Labels& annotations, absl::Time condition) {
    NoteReport(job, NewestReport(annotations, condition, session.now(), mistakes), session.now());
  };
  // An implied group has no object to put an event on, and its settings are its pods'.
  if (job.group && !job.group->uid.empty() && !std::exchange(job.checked, true)) {
    read_reports(job.spec().annotations, CheckpointedAt(job.group->status));
    CheckMark(job.spec(), mistakes);
    for (const SettingsCheck* check : checks) check->CheckGroup(job.spec(), mistakes);
    report({});
  }
  for (Task* task : job.tasks) {
    if (std::exchange(task->checked, true)) continue;
    read_reports(task->pod.annotations, task->pod.checkpointed);
    CheckMark(task->pod, mistakes);
    for (const SettingsCheck* check : checks) check->CheckPod(task->pod, mistakes);
    if (!mistakes.empty()) report(PodRef::Of(task->pod));
  }
}

// A job with room is admitted by that fact, and one that has lost all of it queues again, unless
// its controller is only replacing its pods. One that is partly done needs less than it would queue for.
void UpdateAdmission(const Session& session, Visit& visit) {
  Job& job = visit.job;
  const bool was_admitted = job.admitted;
  const bool partly_done = job.count(TaskState::kSucceeded) > 0 && job.count(TaskState::kWaiting) > 0;
  if (job.at_work() || partly_done) {
    job.admitted = true;
  } else if (job.group && KeepsRoom(job.spec())) {
    job.started = false;
  } else if (job.started || job.finished()) {
    job.admitted = job.started = false;
  }
  if (visit.valid && !job.finished() && !session.policy().HasAction("enqueue")) job.admitted = true;
  if (job.admitted != was_admitted) job.changed = true;
}

Cause FaultOf(const Session& session, const Job& job) {
  if (!job.group) return Cause::kNoGroup;
  if (!job.spec().fault.empty()) return Cause::kGroupFault;
  if (!job.queue->present) return Cause::kNoQueue;
  if (!session.rules().FaultOf(*job.queue).empty()) return Cause::kQueueFault;
  return job.queue->info.state == QueueState::kOpen ? Cause::kNone : Cause::kQueueNotOpen;
}

// Fills `visit.tasks`, and returns when the first of the tasks that are left out stops backing off.
absl::Time ListTasks(const Session& session, Visit& visit) {
  const Job& job = visit.job;
  absl::Time next = kNever;
  if (job.count(TaskState::kWaiting) + job.count(TaskState::kHeld) == 0) return next;
  for (Task* task : job.tasks) {
    if (task->state != TaskState::kWaiting && task->state != TaskState::kHeld) continue;
    if (task->setback && session.now() < task->setback->not_placed_before) {
      next = std::min(next, task->setback->not_placed_before);
    } else {
      visit.tasks.push_back(task);
    }
  }
  return next;
}

bool FitsNowhere(Session& session, const Job& job, std::vector<Task*> waiting) {
  if (waiting.empty()) return false;
  const bool needs_gang =
      session.rules().PlacesTogether(job) && job.Missing() > 0 && job.MissingWith(waiting) == 0;
  absl::flat_hash_map<const Shape*, bool> could_fit;
  std::erase_if(waiting, [&](const Task* task) {
    const auto [answer, is_new] = could_fit.try_emplace(&task->shape());
    if (is_new) answer->second = session.CouldEverFit(*task);
    return !answer->second;
  });
  return needs_gang ? job.MissingWith(waiting) > 0 : waiting.empty();
}

// Returns whether its pods are overdue.
bool WaitForPods(const Session& session, Visit& visit) {
  const Job& job = visit.job;
  Wait wait{.cause = Cause::kTooFewPods};
  if (job.spec().min_resources) {
    const bool began_earlier = job.admitted && job.wait.cause == wait.cause && job.wait.until != kNever;
    wait.until = began_earlier ? job.wait.until : session.now() + kPatienceWithPods;
  }
  const bool overdue = wait.until <= session.now();
  if (job.admitted && !overdue) visit.LookAgainAt(wait.until);
  visit.Waits(std::move(wait), 0);
  return overdue;
}

// Decides which actions may serve the job, and says why if some may not.
void Screen(Session& session, Visit& visit) {
  Job& job = visit.job;
  UpdateAdmission(session, visit);
  if (!visit.valid) {
    visit.Waits({.cause = FaultOf(session, job)}, job.group ? kQuotaChanged : 0);
    if (visit.wait.cause == Cause::kQueueFault) visit.wait.fault = session.rules().FaultOf(*job.queue);
    job.fits_nowhere = true;
    return;
  }

  absl::Time backing_off = ListTasks(session, visit);
  if (session.now() < job.bind_backoff.until) backing_off = job.bind_backoff.until;
  std::vector<Task*> waiting = visit.tasks;
  std::erase_if(waiting, [](const Task* task) { return task->state != TaskState::kWaiting; });
  const bool only_promised =
      job.tasks.empty() && !job.started && !job.spec().min_resources.value_or(Resources()).empty();
  const bool too_few = only_promised || (session.rules().PlacesTogether(job) && job.MissingWith(waiting) > 0);
  visit.placeable = !too_few && job.bind_backoff.until <= session.now();
  bool overdue = false;
  if (backing_off != kNever) {
    visit.Waits({.cause = Cause::kBackingOff, .until = backing_off}, 0);
    visit.LookAgainAt(backing_off);
  } else if (too_few && !job.finished()) {
    overdue = WaitForPods(session, visit);
  }

  if (!visit.placeable || waiting.empty())
    job.blocked = overdue || backing_off != kNever || job.count(TaskState::kGated) > 0;
  job.fits_nowhere = FitsNowhere(session, job, std::move(waiting));
}

// Keeps the actions from a job while a plugin lacks an outside answer for it.
void AwaitAnswers(const Session& session, Visit& visit) {
  const Job& job = visit.job;
  for (Correspondent* correspondent : session.policy().hooks().correspondents) {
    if (!visit.valid || job.finished()) return;
    const bool to_place = job.admitted ? visit.placeable && !visit.tasks.empty() : true;
    if (!to_place && visit.wait.cause != Cause::kAwaitingPlugin) return;
    Correspondent::Progress progress = correspondent->Prepare(session.view(), job, visit.tasks);
    visit.trigger.Add({kAnswered, progress.look_again});
    if (!progress.pending || !visit.wait.fault.empty()) continue;
    visit.placeable = false;
    visit.wait = {.cause = Cause::kAwaitingPlugin, .fault = std::move(progress.fault)};
  }
}

// Admission must see the reservations too.
bool WantsRoom(const Session& session, const Visit& visit) {
  const Job& job = visit.job;
  if (visit.placeable && job.count(TaskState::kWaiting) > 0) return true;
  return !session.policy().hooks().wait_limits.empty() && visit.valid && !job.admitted && !job.finished();
}

}  // namespace

absl::Time OpenSession(Session& session) {
  absl::Time next = kNever;
  // Each step can wake more jobs: those that wait for the room of a hold that ends, for example.
  do {
    const std::vector<Visit*> visits = session.VisitAwakeJobs();
    for (Visit* visit : visits) {
      Restore(session, visit->job);
      Remember(session, visit->job);
      ReadSettings(session, visit->job);
    }
    next = GiveUpOnStuckTasks(session);
    // While the holds that are not firm still show who else counts on the victims.
    for (Visit* visit : visits) SpareTheNeedless(session, visit->job);
    for (Visit* visit : visits) {
      visit->valid = FaultOf(session, visit->job) == Cause::kNone;
      ReviewRefusedBinds(session, *visit);
      ReviewVolumeHold(session, *visit);
      ReviewHold(session, *visit);
      const bool was_hopeless = visit->job.fits_nowhere;
      Screen(session, *visit);
      // Shares follow from which jobs could fit, so its twins cannot wait for a turn to say that they could.
      if (visit->job.fits_nowhere != was_hopeless) session.WakeFollowers(visit->job);
      AwaitAnswers(session, *visit);
    }
    for (Visit* visit : std::views::reverse(visits)) {
      UseHold(session, *visit);
      session.Settle(visit->job);
      if (WantsRoom(session, *visit)) session.AnnounceNow(kRoomWanted);
    }
    WithdrawOrphans(session);
  } while (session.cluster().agenda().any_awake());
  return next;
}

Visit* CallFollower(Session& session, const Visit& leader) {
  Visit* visit = session.VisitFollower(leader.job);
  if (visit == nullptr) return nullptr;
  visit->valid = true;
  Screen(session, *visit);
  if (visit->job.admitted && visit->placeable) {
    visit->wait = leader.wait;
    visit->trigger = leader.trigger;
    visit->seeks_room = leader.seeks_room;
    std::string& misfit = visit->wait.misfit.pod;
    const auto place =
        std::ranges::find(leader.tasks, misfit, [](const Task* task) { return task->pod.name; });
    if (place != leader.tasks.end()) misfit = session.TasksOf(*visit)[place - leader.tasks.begin()]->pod.name;
  }
  return visit;
}

}  // namespace basalt
