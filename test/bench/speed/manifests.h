#pragma once

// A workload as requests to an API server.

#include "scheduler/kube/requests.h"
#include "test/bench/speed/workload.h"

namespace basalt::bench {

// Every contestant answers to it.
inline constexpr char kSchedulerName[] = "volcano";

kube::Request CreateNode(const Machine& machine);
kube::Request CreateGroup(const std::string& ns, const Gang& gang);
kube::Request CreatePod(const std::string& ns, const Gang& gang, int index);

}  // namespace basalt::bench
