#include "scheduler/jobs/ledger.h"

#include <algorithm>

namespace basalt::jobs {
namespace {

bool IsSplit(const Observed& observed) {
  return observed.group && observed.group->status.phase == GroupPhase::kUnknown;
}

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

void WriteOffLosses(const Observed& observed, Ledger& ledger, std::vector<Incident>& incidents) {
  std::erase_if(ledger.known, [&](const Slot& slot) {
    if (!IsWanted(observed.job, slot)) return true;
    const auto pod = observed.pods.find(slot);
    const bool gone = pod == observed.pods.end();
    if (!gone && !pod->second.terminating) return false;
    const bool excused = ledger.evicting.contains(slot) || (!gone && pod->second.evicted);
    incidents.push_back({.event = Event::kPodEvicted, .slot = slot, .excused = excused});
    return true;
  });
  std::erase_if(ledger.settled, [&](const Slot& slot) { return !ledger.known.contains(slot); });
  if (std::ranges::none_of(ledger.doomed,
                           [&](const Slot& slot) { return FindStaying(observed.pods, slot); })) {
    ledger.doomed.clear();
  }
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

void ExamineTask(const TaskSpec& task, const Members& pods, const Ledger& ledger,
                 std::vector<Incident>& incidents) {
  int32_t succeeded = 0;
  int32_t restarts = 0;
  const Slot* last_success = nullptr;
  const Members::value_type* most_restarted = nullptr;
  for (auto each = pods.lower_bound({task.name, 0}); each != pods.end() && each->first.task == task.name;
       ++each) {
    const auto& [slot, pod] = *each;
    if (IsStray(slot, ledger)) continue;
    const bool news = !ledger.settled.contains(slot);
    if (pod.phase == PodPhase::kSucceeded) {
      ++succeeded;
      if (news) last_success = &slot;
    } else if (pod.phase == PodPhase::kFailed) {
      if (news) incidents.push_back({.event = Event::kPodFailed, .slot = slot, .exit_code = pod.exit_code});
    } else {
      restarts += pod.restarts;
      if (most_restarted == nullptr || pod.restarts > most_restarted->second.restarts)
        most_restarted = &*each;
      if (pod.phase == PodPhase::kPending) incidents.push_back({Event::kPodPending, slot});
    }
  }
  if (last_success != nullptr && succeeded >= task.replicas)
    incidents.push_back({Event::kTaskCompleted, *last_success});
  if (most_restarted != nullptr && restarts >= task.max_retry)
    incidents.push_back({Event::kTaskFailed, most_restarted->first});
}

}  // namespace

Ledger OpenLedger(const Observed& observed) {
  const JobStatus& status = observed.status;
  Ledger ledger{.split = IsSplit(observed)};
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

std::vector<Incident> UpdateLedger(const Observed& observed, Ledger& ledger) {
  std::vector<Incident> incidents;
  WriteOffLosses(observed, ledger, incidents);
  EnterArrivals(observed, ledger);
  for (const TaskSpec& task : observed.job.tasks) ExamineTask(task, observed.pods, ledger, incidents);
  if (!std::exchange(ledger.split, IsSplit(observed)) && ledger.split) incidents.push_back({Event::kUnknown});
  return incidents;
}

}  // namespace basalt::jobs
