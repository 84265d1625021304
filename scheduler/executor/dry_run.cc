#include "scheduler/executor/dry_run.h"

#include "scheduler/base/runtime/log.h"
#include "scheduler/executor/victim.h"
#include "scheduler/explain/status/reasons.h"
#include "scheduler/explain/status/status.h"

namespace basalt {

void DryRun::Log(const Cluster& cluster, const Plan& plan) {
  for (const Bind& bind : plan.binds) {
    log::Info("dry run: would bind %s/%s to %s", bind.pod.ns.view(), bind.pod.name, bind.node.view());
  }
  for (const Write& write : plan.writes)
    log::Debug("dry run: %s: would %s", write.subject.value_or(write.object).name.view(), write.purpose);
  for (const EvictionBatch& batch : plan.evictions) {
    for (const Eviction& victim : batch.victims) {
      log::Info("dry run: would evict %s/%s from %s %s; it would have %s", victim.pod.ns.view(),
                victim.pod.name, victim.node.view(), batch.message, DescribeLoss(victim));
    }
  }
  for (const auto& [pod, key, value, wording] : plan.annotations)
    log::Info("dry run: would %s %s/%s%s", wording.verb, pod.ns.view(), pod.name, wording.rest);
  for (const ObjectEvent& event : plan.events) {
    log::Write(
        event.warning ? log::Level::kWarning : log::Level::kInfo,
        absl::StrFormat("dry run: %s: %s",
                        event.queue.empty() ? event.job.str() : "Queue " + event.queue.str(), event.message));
  }
  for (const JobKey& key : plan.changed_jobs) {
    const Job* job = cluster.FindJob(key);
    std::string wait;
    // A Job that has finished keeps its pods, and loses its PodGroup.
    if (job != nullptr && (job->restored || job->has_live_pods()))
      wait = job->restored ? DescribeWait(*job) : Explain(*job);
    if (wait.empty()) {
      Forget(key);
    } else if (std::exchange(waits_[key], wait) != wait) {
      log::Info("dry run: %s waits: %s", key.str(), wait);
    }
  }
}

}  // namespace basalt
