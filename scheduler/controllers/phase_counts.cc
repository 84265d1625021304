#include "scheduler/controllers/phase_counts.h"

namespace basalt {

void PhaseCounts::OnJob(const jobs::JobSpec& job, jobs::Phase phase) {
  if (phase == jobs::Phase::kCompleted || phase == jobs::Phase::kFailed) {
    jobs_[job.meta.id.uid] = {job.meta.id.ToString(), job.queue, phase == jobs::Phase::kCompleted};
  } else {
    jobs_.erase(job.meta.id.uid);
  }
}

void PhaseCounts::OnFlow(const kube::ObjectId& id, flow::FlowPhase phase) {
  EndedFlows& ended = flows_[id.ns];  // At zero from now on, since a rate misses a series' first step.
  if (phase != flow::FlowPhase::kSucceed && phase != flow::FlowPhase::kFailed) {
    unfinished_flows_.insert(id.uid);
  } else if (unfinished_flows_.erase(id.uid) > 0) {
    ++(phase == flow::FlowPhase::kSucceed ? ended.succeeded : ended.failed);
  }
}

}  // namespace basalt
