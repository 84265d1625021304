#pragma once

#include <string>

#include "test/faults/api_server.h"

namespace basalt::faults {

// On a pod: the seconds after which it succeeds. Without it the pod runs for ever.
inline constexpr char kRunSeconds[] = "run-seconds";

// The kubelets, the pods' own programs, and the controllers that clean up after pods.
class Kubelets {
 public:
  Kubelets(Timeline& timeline, Store& store, ApiServer& server);

  // Does nothing unless the pod is running.
  void End(const kube::ObjectId& pod, bool succeeds);

 private:
  void OnChange(const Change& change);
  void OnPod(const k8s::Pod* before, const Stored& after);
  // Unless the pod is gone by then.
  void Later(absl::Duration delay, const Stored& pod, void (Kubelets::*step)(const Stored&));
  void Start(const Stored& pod);
  void Save(const Stored& pod);
  void ClearStaleMark(const Stored& pod);
  void Stop(const Stored& pod);
  void Remove(const Stored& pod) { store_.Remove(pod); }
  void CollectGarbage();
  bool IsOrphan(const Stored& object) const;

  Timeline& timeline_;
  Store& store_;
  ApiServer& server_;
  bool collecting_ = false;
};

}  // namespace basalt::faults
