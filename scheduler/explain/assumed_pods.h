#pragma once

#include <vector>

#include "scheduler/model/cluster.h"

namespace basalt::api {

// Whether the job's controller is about to create its pods.
inline bool AwaitsPods(const Job& job) {
  return job.group && job.admitted && job.tasks.empty() && !job.expects_no_pods();
}

// Kubernetes sets these for a node that is cordoned or unwell.
bool IsOfNodeCondition(const Taint& taint);

// Their tolerations are not known, and nodes with GPUs are often tainted. So they are taken to tolerate every
// taint but those of nodes that are cordoned, unwell or leaving.
std::vector<Toleration> AssumedTolerations(const Cluster& cluster);

// Stand-ins for the pods, which divide the job's `minResources` evenly. Empty if it has none.
std::vector<PodInfo> AssumedPods(const Job& job, const std::vector<Toleration>& tolerations, absl::Time now);

}  // namespace basalt::api
