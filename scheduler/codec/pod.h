#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "scheduler/kube/resource.h"
#include "scheduler/model/objects.h"

namespace basalt::k8s {
class Pod;
}  // namespace basalt::k8s

namespace basalt::codec {

// A pod's controller, or the pod itself if it has none.
struct Owner {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
};

// The name that the podgroup controller gives the group of this owner's pods.
std::string GroupNameFor(const Owner& owner);
// Whether it starts like such a name.
bool IsAutoGroupName(absl::string_view group);
// Pods that name a further queue get that name with a dot and 12 hex digits. This takes those off.
absl::string_view FirstGroupName(absl::string_view group);

struct DecodedPod {
  PodInfo info;
  bool names_group = false;    // It has the group annotation.
  std::optional<Owner> owner;  // Set when `info.group` is one that the podgroup controller gives it.
  Symbol evicted_for;          // Why Basalt has marked it as a victim, if it has.
  // For `UpdateWaitStatus`. Set while it is ours and has no node.
  std::optional<kube::Revision> revision;
};

// Reuses its buffers from pod to pod, so it serves one thread.
class PodDecoder {
 public:
  // Pods that name one of these schedulers are ours.
  explicit PodDecoder(std::vector<std::string> scheduler_names);
  ~PodDecoder();

  // Fails only if the bytes are no Protobuf message.
  absl::StatusOr<DecodedPod> Decode(absl::string_view bytes);
  // The pod that was decoded last.
  const k8s::Pod& proto() const { return *pod_; }

 private:
  const std::vector<std::string> scheduler_names_;
  const std::unique_ptr<k8s::Pod> pod_;
};

}  // namespace basalt::codec
