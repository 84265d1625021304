#include "scheduler/executor/eviction_recovery.h"

#include "scheduler/executor/eviction_in_flight.h"
#include "scheduler/session/eviction.h"

namespace basalt {

void EvictionRecovery::OnPod(const codec::DecodedPod& pod) {
  if (done_) return;
  if (pod.evicted_for.empty()) {
    marked_.erase(pod.info.uid);
  } else {
    marked_[pod.info.uid] = pod.evicted_for;
  }
}

std::vector<EvictionBatch> EvictionRecovery::Evict(Cluster& cluster, absl::Time now) {
  done_ = true;
  std::map<JobKey, std::vector<Task*>> running;
  for (const auto& [uid, why] : marked_) {
    Task* task = cluster.FindTask(uid);
    if (task != nullptr && task->job != nullptr && task->state == TaskState::kBound)
      running[task->job->key].push_back(task);
  }
  std::vector<EvictionBatch> batches;
  for (const auto& [key, tasks] : running) {
    Job& job = *tasks.front()->job;
    if (job.Missing() == 0 || job.count(TaskState::kBound) > std::ssize(tasks)) continue;
    // Else it was being released, which costs it no place in line.
    if (job.group && job.group->persisted.had_minimum) job.persisted.evicted_at = WholeSeconds(now);
    std::vector<std::string> mistakes;  // The first session reports them.
    for (const Task* task : tasks)
      NoteReport(job, NewestReport(task->pod.annotations, task->pod.checkpointed, now, mistakes), now);
    EvictionBatch& batch = batches.emplace_back(
        EvictionBatch{.cause = kResumed, .message = marked_.at(tasks.front()->pod.uid).str()});
    for (Task* task : tasks) {
      batch.victims.push_back(EvictionOf(*task, now));
      task->evicted = true;
      cluster.Move(*task, TaskState::kReleasing, task->node);
    }
  }
  marked_.clear();
  return batches;
}

}  // namespace basalt
