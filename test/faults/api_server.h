#pragma once

#include <string>

#include "scheduler/kube/transport/transport.h"
#include "test/faults/store.h"

namespace basalt::faults {

// A request, taken apart.
struct Call {
  explicit Call(const kube::Request& sent);

  bool Is(absl::string_view method, const kube::Resource& kind, absl::string_view part = "") const {
    return request.method == method && resource.kind == kind.kind && subresource == part;
  }

  const kube::Request& request;
  kube::Resource resource;  // With no kind if it is not served.
  kube::ObjectKey key;
  std::string subresource;
};

kube::Response Refuse(int code, const char* reason);

// The API server's rules for what Basalt sends: versions, UID preconditions, subresources, graceful deletion
// and the admission of priorities. The tests on a real one show that Basalt's requests mean this.
class ApiServer {
 public:
  ApiServer(Timeline& timeline, Store& store) : timeline_(timeline), store_(store) {}

  kube::Response Serve(const Call& call);
  // As a user or a controller would. The object may be gone already.
  void Delete(const Stored& object);

 private:
  kube::Response Create(const Call& call);
  kube::Response CreatePod(const Call& call, JsonView manifest);
  kube::Response Bind(const Call& call, const Stored& old);
  kube::Response Replace(const Call& call, const Stored& old);
  kube::Response ReplacePodStatus(const Call& call, const Stored& old);
  kube::Response PatchClaim(const Call& call, const Stored& old);
  kube::Response PatchPod(const Call& call, const Stored& old);

  Timeline& timeline_;
  Store& store_;
};

bool HasEnded(const k8s::Pod& pod);
// Empty if there is none.
std::string AnnotationOf(const k8s::Pod& pod, absl::string_view key);
// Null if there is none.
const k8s::Condition* ConditionOf(const k8s::Pod& pod, absl::string_view type);
void MakeTrue(k8s::Pod& pod, const char* condition, absl::Time now);

}  // namespace basalt::faults
