#pragma once

// kube-scheduler shows an extender the nodes that pass its filters. The one here notes them and refuses them
// all, so no probe is bound and all are judged against the same state.

#include <functional>
#include <set>

#include "scheduler/kube/watch/watcher.h"
#include "test/sandbox/control_plane/control_plane.h"

namespace basalt::differential {

using Pairs = std::set<std::pair<std::string, std::string>>;  // Of a probe and a node that takes it.

// A control plane on which the real kube-scheduler can be asked about the pods that name it.
class Reference {
 protected:
  explicit Reference(sandbox::ControlPlaneOptions options);

  Pairs AskReference();
  // Each object as Protobuf, or as JSON text if the daemon reads it so.
  void Read(const kube::Resource& resource, const std::function<void(absl::string_view)>& put);
  void DeleteAll(const kube::Resource& resource, absl::string_view ns);
  kube::Client& client() { return *client_; }

 private:
  const std::unique_ptr<sandbox::ControlPlane> control_plane_;
  const std::unique_ptr<kube::Client> client_;
};

}  // namespace basalt::differential
