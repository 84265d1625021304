#pragma once

// What a scheduler writes to pods. Statuses are replaced rather than patched, because Volcano's stock role
// allows no more; the version that they carry makes them fail if the pod has changed meanwhile.

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/kube/resource.h"
#include "scheduler/kube/transport/transport.h"
#include "scheduler/model/objects.h"

namespace basalt::codec {

// Also marks the pod as placed by Basalt.
kube::Request BindPod(const kube::ObjectId& pod, absl::string_view node, absl::string_view queue,
                      Labels annotations = {});

// For a pod that is `queue_gated`. Gates cannot be added, so no other can be lost.
kube::Request LiftQueueGate(const kube::ObjectId& pod);

kube::Request UpdateWaitStatus(const kube::Revision& pod, const PodWaitStatus& status, absl::Time now);

kube::Request AnnotateWithGroup(const kube::ObjectId& pod, absl::string_view group);

// An empty value removes the annotation.
kube::Request AnnotatePod(const kube::ObjectId& pod, const Symbol& key, const Symbol& value);

// Without a path, the pod keeps the one that it has.
kube::Request ReportCheckpoint(const kube::ObjectId& pod, absl::Time time,
                               const std::optional<std::string>& path);

// A pod that was read afresh with `ReadPod`.
struct PodReading {
  std::string node;
  bool ending = false;  // It has finished, or is being deleted.
  std::string body;
};

kube::Request ReadPod(const kube::ObjectKey& pod);

// `reply` answers `ReadPod`. NotFound also when another pod has taken the name.
absl::StatusOr<PodReading> DecodeReading(const absl::StatusOr<std::string>& reply, absl::string_view uid);

// How the message of a victim's `DisruptionTarget` condition starts.
inline constexpr absl::string_view kEvictedByBasalt = "Evicted by Basalt ";

struct Disruption {
  std::string brief;     // For the `Ready` condition.
  std::string detailed;  // For the `DisruptionTarget` condition.
};

// Tells the pod's controller that its coming deletion is not the pod's own fault.
kube::Request MarkDisrupted(const PodReading& pod, const Disruption& disruption, absl::Time now);

// Puts those conditions back as they were `before`. Nothing if the pod does not have the marks.
std::optional<kube::Request> UnmarkDisrupted(const PodReading& pod, const PodReading& before);

}  // namespace basalt::codec
