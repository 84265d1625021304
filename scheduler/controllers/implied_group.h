#pragma once

// The PodGroup of pods that name none, by the rules of Volcano's podgroup controller.

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "scheduler/codec/pod.h"
#include "scheduler/kube/json.h"
#include "scheduler/kube/resource.h"
#include "scheduler/model/objects.h"

namespace basalt {

// What a pod's owner says about the group.
struct Workload {
  bool exists = true;  // False once it is gone or being deleted.
  int32_t min_member = 1;
  Labels annotations;  // Those that the group inherits.
};

// Nothing for an owner of another kind, which has no say.
std::optional<kube::Resource> WorkloadResource(const codec::Owner& owner);

// `reply` answers a request for the owner as Protobuf.
absl::StatusOr<Workload> DecodeWorkload(const absl::StatusOr<std::string>& reply, const codec::Owner& owner);

// `pod` stands for all members.
kube::Json ImpliedGroup(const PodInfo& pod, const codec::Owner& owner, const Workload& workload);

}  // namespace basalt
