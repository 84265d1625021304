#include "scheduler/controllers/job/decide/ledger.h"

#include <algorithm>

namespace basalt::jobs {
namespace {

// A pod may notice a lost peer only when a collective call times out, which PyTorch's does after 30 minutes.
constexpr absl::Duration kAftermath = absl::Minutes(35);
constexpr size_t kLongestBacklog = 1000;  // The status has to fit in one object.

bool IsWanted(const JobSpec& job, const Slot& slot) {
  const TaskSpec* task = job.FindTask(slot.task);
  // A spec with a mistake is no reason to delete anything.
  return !job.fault.empty() || (task != nullptr && slot.index < task->replicas);
}

// Null if it is gone or going.
const Member* FindStaying(const Members& pods, const Slot& slot) {
  const auto found = pods.find(slot);
  return found == pods.end() || found->second.terminating ? nullptr : &found->second;
}

// Whether the pod's trouble may come from a peer that Basalt evicted. Its replacement has no such excuse.
bool IsShaken(const Member& pod, absl::Time now, const Ledger& ledger) {
  const absl::Time when = pod.ended() && pod.finished > absl::UnixEpoch() ? pod.finished : now;
  return pod.created < ledger.evicted_at && when <= ledger.evicted_at + kAftermath;
}

// That of the template's first container, since a webhook may put a sidecar before it.
int32_t ExitCodeOf(const Member& pod, const TaskSpec* task) {
  if (task == nullptr) return pod.ExitCode("");
  const std::vector<JsonView> containers = task->pod.view()["spec"]["containers"].Items();
  return pod.ExitCode(containers.empty() ? "" : containers.front()["name"].Text());
}

// Null if nothing is known of it.
const Member* FindLost(const Observed& observed, const Slot& slot) {
  for (const Members* pods : {&observed.vanished, &observed.pods}) {
    if (const auto found = pods->find(slot); found != pods->end()) return &found->second;
  }
  return nullptr;
}

// Also of pods that came, succeeded and went between two decisions.
void NoteSuccesses(const Observed& observed, Ledger& ledger) {
  for (const Members* pods : {&observed.vanished, &observed.pods}) {
    for (const auto& [slot, pod] : *pods) {
      const bool belongs = ledger.known.contains(slot) ||
                           (pod.version >= observed.status.version && !ledger.doomed.contains(slot));
      if (belongs && pod.succeeded()) {
        ledger.succeeded.insert(slot);
      } else if (belongs && !pod.terminating) {
        ledger.succeeded.erase(slot);
      }
    }
  }
  std::erase_if(ledger.succeeded, [&](const Slot& slot) { return !IsWanted(observed.job, slot); });
}

void WriteOffLosses(const Observed& observed, absl::Time now, Ledger& ledger) {
  std::erase_if(ledger.known, [&](const Slot& slot) {
    if (!IsWanted(observed.job, slot)) return true;
    if (FindStaying(observed.pods, slot) != nullptr) return false;
    if (ledger.succeeded.contains(slot)) return true;
    const Member* pod = FindLost(observed, slot);
    const bool excused = ledger.evicting.contains(slot) || (pod != nullptr && pod->evicted);
    if (excused) ledger.evicted_at = WholeSeconds(now);
    if (pod != nullptr && pod->ended_first && !ledger.settled.contains(slot)) {
      ledger.backlog.push_back({Event::kPodFailed, slot, ExitCodeOf(*pod, observed.job.FindTask(slot.task)),
                                IsShaken(*pod, now, ledger)});
    }
    ledger.backlog.push_back({.event = Event::kPodEvicted, .slot = slot, .excused = excused});
    return true;
  });
  std::erase_if(ledger.settled, [&](const Slot& slot) {
    return !ledger.known.contains(slot) && !ledger.succeeded.contains(slot);
  });
  // A success that a restart has undone stays doomed until its pod is gone, or it would be noted again.
  const auto remains = [&](const Slot& slot) {
    const auto pod = observed.pods.find(slot);
    return pod != observed.pods.end() && (!pod->second.terminating || pod->second.succeeded());
  };
  if (std::ranges::none_of(ledger.doomed, remains)) ledger.doomed.clear();
}

void EnterArrivals(const Observed& observed, Ledger& ledger) {
  ledger.evicting.clear();
  for (const auto& [slot, pod] : observed.pods) {
    if (pod.terminating) continue;
    if (pod.evicted) ledger.evicting.insert(slot);
    if (pod.version >= observed.status.version && !ledger.doomed.contains(slot) &&
        IsWanted(observed.job, slot)) {
      ledger.known.insert(slot);
    }
  }
}

// By the Job's own count, in which a pod that has succeeded is a member also after it is gone.
bool LacksMinimum(const Observed& observed, const Ledger& ledger) {
  TaskCounts members;
  for (const Slot& slot : ledger.succeeded) ++members[slot.task];
  for (const Slot& slot : ledger.known) {
    const Member& pod = observed.pods.at(slot);
    members[slot.task] += pod.live() && pod.bound != kNever ? 1 : 0;
  }
  const JobSpec& job = observed.job;
  std::set<std::string> held;
  for (const TaskSpec& task : job.tasks) {
    if (!task.depends_on.empty() && !members.contains(task.name)) held.insert(task.name);
  }
  const Gang gang = WorkingGang(job, held, observed.priority);
  int32_t total = 0;
  for (const auto& [task, minimum] : gang.task_minimums) {
    if (job.task_minimums_count() && members[task] < minimum) return true;
    total += members[task];
  }
  return total < gang.min_member;
}

// The scheduler misses a collected pod until the PodGroup's minimum has been lowered, and that is no split.
bool IsSplit(const Observed& observed, const Ledger& ledger) {
  return observed.group && observed.group->status.phase == GroupPhase::kUnknown &&
         (CollectedPods(ledger).empty() || LacksMinimum(observed, ledger));
}

// The success that has completed the task. Null if it is not complete, or that has been acted on.
const Slot* CompletedBy(const TaskSpec& task, const Ledger& ledger) {
  int32_t succeeded = 0;
  const Slot* last = nullptr;
  for (auto slot = ledger.succeeded.lower_bound({task.name, 0});
       slot != ledger.succeeded.end() && slot->task == task.name; ++slot) {
    ++succeeded;
    if (!ledger.settled.contains(*slot)) last = &*slot;
  }
  return succeeded >= task.replicas ? last : nullptr;
}

void ExamineTask(const TaskSpec& task, const Members& pods, absl::Time now, const Ledger& ledger,
                 std::vector<Incident>& incidents) {
  int32_t restarts = 0;
  const Members::value_type* most_restarted = nullptr;
  for (auto each = pods.lower_bound({task.name, 0}); each != pods.end() && each->first.task == task.name;
       ++each) {
    const auto& [slot, pod] = *each;
    if (IsStray(slot, ledger) || pod.phase == PodPhase::kSucceeded) continue;
    if (pod.phase == PodPhase::kFailed) {
      if (!ledger.settled.contains(slot))
        incidents.push_back({Event::kPodFailed, slot, ExitCodeOf(pod, &task), IsShaken(pod, now, ledger)});
      continue;
    }
    restarts += pod.restarts;
    if (most_restarted == nullptr || pod.restarts > most_restarted->second.restarts) most_restarted = &*each;
    if (pod.phase == PodPhase::kPending) incidents.push_back({Event::kPodPending, slot});
  }
  if (const Slot* last = CompletedBy(task, ledger)) incidents.push_back({Event::kTaskCompleted, *last});
  if (most_restarted != nullptr && restarts >= task.max_retry) {
    incidents.push_back({.event = Event::kTaskFailed,
                         .slot = most_restarted->first,
                         .excused = IsShaken(most_restarted->second, now, ledger)});
  }
}

}  // namespace

Ledger OpenLedger(const Observed& observed) {
  const JobStatus& status = observed.status;
  Ledger ledger{.split = IsSplit(observed, {})};
  std::vector<const Members::value_type*> ended;
  for (const auto& entry : observed.pods) {
    const auto& [slot, pod] = entry;
    if (pod.terminating) continue;
    const bool outdated = pod.version < status.version;
    const bool doomed = pod.out_of_sync || (outdated && status.phase == Phase::kRestarting);
    (doomed ? ledger.doomed : ledger.known).insert(slot);
    if (doomed || !pod.ended()) continue;
    if (outdated) ledger.settled.insert(slot);
    ended.push_back(&entry);
  }
  std::ranges::stable_sort(ended, {}, [](const auto* entry) { return entry->second.finished; });
  std::map<std::string, PodCounts> counted = status.tasks;
  for (const auto* entry : ended) {
    PodCounts& counts = counted[entry->first.task];
    int32_t& left = entry->second.phase == PodPhase::kFailed ? counts.failed : counts.succeeded;
    if (left-- > 0) ledger.settled.insert(entry->first);
  }
  return ledger;
}

std::vector<Incident> UpdateLedger(const Observed& observed, absl::Time now, Ledger& ledger) {
  if (!IsFinished(observed.status.phase)) NoteSuccesses(observed, ledger);
  WriteOffLosses(observed, now, ledger);
  EnterArrivals(observed, ledger);
  if (!std::exchange(ledger.split, IsSplit(observed, ledger)) && ledger.split)
    ledger.backlog.push_back({.event = Event::kUnknown, .excused = now <= ledger.evicted_at + kAftermath});
  if (!observed.job.fault.empty() && IsActive(observed.status.phase)) {
    ledger.backlog.resize(std::min(ledger.backlog.size(), kLongestBacklog));
    return {};
  }

  std::vector<Incident> incidents = std::exchange(ledger.backlog, {});
  std::erase_if(incidents, [&](const Incident& incident) {
    return incident.event == Event::kUnknown ? !ledger.split : !IsWanted(observed.job, incident.slot);
  });
  for (const TaskSpec& task : observed.job.tasks) ExamineTask(task, observed.pods, now, ledger, incidents);
  return incidents;
}

TaskCounts CollectedPods(const Ledger& ledger) {
  TaskCounts collected;
  for (const Slot& slot : ledger.succeeded) {
    if (!ledger.known.contains(slot)) ++collected[slot.task];
  }
  return collected;
}

}  // namespace basalt::jobs
