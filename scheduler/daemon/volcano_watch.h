#pragma once

#include <functional>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "scheduler/kube/watch/watcher.h"

namespace basalt {

// Whether each part of Basalt may start: OK, or why not.
struct Clearance {
  bool operator==(const Clearance&) const = default;

  absl::Status scheduler;
  absl::Status controllers;
};

// Looks for running Volcano pods, because stock Volcano does not take its Lease. They are known by their
// `app` label. Basalt keeps that label when only the image is swapped, so pods of a Basalt image do not
// count.
class VolcanoWatch {
 public:
  // `listener` runs on the watcher's thread at each change. The pod named `own_pod` does not count either.
  VolcanoWatch(kube::Client& client, std::string own_pod, std::function<void(const Clearance&)> listener);

 private:
  void OnPod(const kube::WireObject& pod);
  absl::Status Clear(absl::string_view app) const;
  void Tell();

  const std::string own_pod_;
  const std::function<void(const Clearance&)> listener_;
  absl::Status sync_ = absl::UnavailableError("not listed yet");
  std::map<kube::ObjectKey, std::string> apps_;  // Of the running pods.
  std::optional<Clearance> told_;
  kube::Watcher watcher_;  // Last, so that it stops before the rest is destroyed.
};

}  // namespace basalt
