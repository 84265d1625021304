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
  for (const VolumeOrder& order : plan.volume_orders) {
    log::Debug("dry run: would have claim %s bound for %s", order.claim.str(), order.node.view());
  }
  for (const EvictionBatch& batch : plan.evictions) {
    for (const Eviction& victim : batch.victims) {
      log::Info("dry run: would evict %s/%s from %s %s; it would have %s", victim.pod.ns.view(),
                victim.pod.name, victim.node.view(), batch.message, DescribeLoss(victim));
    }
  }
  for (const SaveSignal& signal : plan.signals) {
    log::Info("dry run: would %s %s/%s to save", signal.asked_at == kNever ? "no longer ask" : "ask",
              signal.pod.ns.view(), signal.pod.name);
  }
  for (const ObjectEvent& event : plan.events) {
    log::Write(
        event.warning ? log::Level::kWarning : log::Level::kInfo,
        absl::StrFormat("dry run: %s: %s",
                        event.queue.empty() ? event.job.str() : "Queue " + event.queue.str(), event.message));
  }
  for (const JobKey& key : plan.changed_jobs) {
    const Job* job = cluster.FindJob(key);
    std::string wait;
    if (job != nullptr) wait = job->restored ? DescribeWait(*job) : Explain(*job);
    if (wait.empty()) {
      Forget(key);
    } else if (std::exchange(waits_[key], wait) != wait) {
      log::Info("dry run: %s waits: %s", key.str(), wait);
    }
  }
}

}  // namespace basalt
