#include "scheduler/controllers/job/decide/cleanup.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/decide/expectations.h"

namespace basalt::jobs {
namespace {

bool AppliesTo(const DeletionRule& rule, Phase phase) {
  return IsFinished(phase) && rule.on_success == (phase == Phase::kCompleted);
}

// The strongest that is due. Nothing if Volcano's way applies.
std::optional<Deletion> DueDeletion(const JobSpec& job, absl::Time now, Changes& changes) {
  const JobStatus& status = changes.status;
  const auto is_due = [&](absl::Duration delay) {
    const absl::Time due = status.since + delay;
    if (due > now) changes.wake_at = std::min(changes.wake_at, due);
    return due <= now;
  };
  if (IsFinished(status.phase) && job.ttl && is_due(*job.ttl)) return Deletion::kSelf;
  std::optional<Deletion> strongest;
  for (const DeletionRule& rule : job.deletion_rules) {
    if (!AppliesTo(rule, status.phase)) continue;
    strongest =
        std::max(strongest.value_or(Deletion::kNone), is_due(rule.delay) ? rule.deletion : Deletion::kNone);
  }
  return strongest;
}

void DeletePluginObjects(const Observed& observed, Changes& changes) {
  const auto of_plugin = [](const auto& entry) { return absl::StartsWith(entry.first, kPluginResource); };
  if (observed.resource_state == ResourceState::kDeleted) {
    std::erase_if(changes.status.resources, of_plugin);
  } else if (std::ranges::any_of(changes.status.resources, of_plugin)) {
    changes.resource_state = ResourceState::kDeleted;
  }
}

bool IsKept(const JobSpec& job, std::optional<Deletion> deletion, const ReplicaId& replica,
            const JobPod& pod) {
  if (!deletion) return pod.ended();
  if (pod.phase == PodPhase::kPending) return false;  // It would start work for a Job that is over.
  if (deletion == Deletion::kWorkers)
    return pod.ended() || std::ranges::count(job.head_tasks, replica.task) > 0;
  return deletion == Deletion::kNone;
}

}  // namespace

bool HasDeletionRule(const JobSpec& job, Phase outcome) {
  return std::ranges::any_of(job.deletion_rules,
                             [outcome](const DeletionRule& rule) { return AppliesTo(rule, outcome); });
}

void CleanUp(const Observed& observed, absl::Time now, Changes& changes) {
  const JobSpec& job = observed.job;
  const std::optional<Deletion> deletion = DueDeletion(job, now, changes);
  if (deletion == Deletion::kSelf) {
    changes.delete_job = true;
    return;
  }
  TaskCounts kept;
  for (const auto& [replica, pod] : observed.pods) {
    if (pod.terminating) continue;
    if (IsObsolete(replica, *changes.status.expectations) || !IsKept(job, deletion, replica, pod)) {
      changes.delete_pods.push_back(replica);
    } else if (pod.live()) {
      ++kept[replica.task];
    }
  }
  if (!deletion || deletion == Deletion::kCluster) {
    changes.delete_group = observed.group.has_value();
    DeletePluginObjects(observed, changes);
  } else if (Gang finished_gang = FinishedGang(job, kept);
             observed.group && !IsUpToDate(observed.group_body, job, finished_gang, observed.group_write)) {
    changes.group = std::move(finished_gang);
  }
}

}  // namespace basalt::jobs
