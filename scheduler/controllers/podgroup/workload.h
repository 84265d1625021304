#pragma once

// What a ReplicaSet, StatefulSet, DaemonSet or batch Job says about the PodGroup of its pods.

#include <limits>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "scheduler/codec/pod.h"
#include "scheduler/controllers/job/api/metadata.h"
#include "scheduler/kube/resource.h"

namespace basalt {

// The defaults are those of an owner of another kind, which has no say.
struct OwnerWorkload {
  bool operator==(const OwnerWorkload&) const = default;
  // Keeps the annotation if the group inherits it.
  void Inherit(const std::string& key, const std::string& value);

  std::string uid;
  std::string deployment;  // The UID of a ReplicaSet's controller.
  bool exists = true;      // False once it is gone or being deleted.
  int32_t gang_size = 1;
  // The most pods that it runs at once from now on. Read only for a gang, so that scaling others is no news.
  int32_t replicas = std::numeric_limits<int32_t>::max();
  bool ordered = false;  // It makes no further pod until those that it has are running.
  jobs::StringMap annotations;
};

// Nothing for an owner of another kind.
std::optional<kube::Resource> WorkloadResource(const codec::Owner& owner);

// `message` is Protobuf without its envelope.
absl::StatusOr<OwnerWorkload> DecodeWorkload(const kube::Resource& resource, absl::string_view message);
// `reply` answers a request for it as Protobuf.
absl::StatusOr<OwnerWorkload> DecodeWorkloadReply(const kube::Resource& resource,
                                                  const absl::StatusOr<std::string>& reply);

}  // namespace basalt
