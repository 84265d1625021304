#pragma once

#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "scheduler/kube/client.h"
#include "test/sandbox/cluster/kubelets.h"
#include "test/sandbox/cluster/log_server.h"
#include "test/sandbox/control_plane/control_plane.h"

namespace basalt::sandbox {

struct NodeOptions {
  std::string name;
  std::string cpu = "4";
  std::string memory = "16Gi";
  int gpus = 0;
  std::map<std::string, std::string> labels;
};

// A real control plane whose nodes are simulated. It has no scheduler.
class Sandbox {
 public:
  static absl::StatusOr<std::unique_ptr<Sandbox>> Start(ControlPlaneOptions options = {});

  // Creates a ready Node. One that is created any other way gets a kubelet too.
  absl::Status AddNode(const NodeOptions& node);

  ControlPlane& control_plane() { return *control_plane_; }
  kube::Client& client() { return *client_; }
  Kubelets& kubelets() { return kubelets_; }

 private:
  Sandbox(std::unique_ptr<ControlPlane> control_plane, std::unique_ptr<kube::Client> client);

  std::unique_ptr<ControlPlane> control_plane_;
  std::unique_ptr<kube::Client> client_;
  Kubelets kubelets_;
  LogServer logs_{kubelets_, control_plane_->workspace().folder() / "server.crt",
                  control_plane_->workspace().folder() / "server.key"};
};

}  // namespace basalt::sandbox
