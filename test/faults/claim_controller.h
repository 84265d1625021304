#pragma once

#include "test/faults/store.h"

namespace basalt::faults {

inline constexpr const char* kDeviceClass = "any";

// As kube-controller-manager does, it makes a claim of one device for each pod that wants one, and releases
// it some time after the pod has ended.
class ClaimController {
 public:
  ClaimController(Timeline& timeline, Store& store);

 private:
  void MakeClaim(const kube::ObjectId& pod);
  void ReleaseClaim(const kube::ObjectId& pod);

  Timeline& timeline_;
  Store& store_;
};

// The name is the pod's UID.
inline kube::ObjectKey ClaimOf(const kube::ObjectId& pod) { return {pod.ns, pod.uid}; }

}  // namespace basalt::faults
