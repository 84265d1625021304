#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "test/sandbox/control_plane/credentials.h"
#include "test/sandbox/control_plane/process.h"
#include "test/sandbox/control_plane/workspace.h"

namespace basalt::sandbox {

struct ControlPlaneOptions {
  // Also runs kube-controller-manager, for garbage collection, namespace deletion and the workload kinds.
  bool controller_manager = false;
  // Applies deploy/crds.
  bool install_crds = true;
  std::vector<std::string> api_server_flags;
  // Turns on the features of DRA that Kubernetes 1.36 has by default.
  bool newer_dra = false;
};

// A real, empty Kubernetes control plane on free loopback ports. It has no nodes and no scheduler.
// Destroying it, or killing this program, ends its processes and removes its files. Not thread-safe.
class ControlPlane {
 public:
  // Returns once it serves, which takes a few seconds; the first use on a machine also installs the programs.
  static absl::StatusOr<std::unique_ptr<ControlPlane>> Start(ControlPlaneOptions options = {});

  // An administrator's kubeconfig, with the token and the authority inline.
  std::filesystem::path kubeconfig() const;
  std::string url() const;
  const Credentials& credentials() const { return credentials_; }
  const std::filesystem::path& kubectl_path() const { return programs_.kubectl; }

  // For files and processes that should end with the control plane.
  Workspace& workspace() { return *workspace_; }

  // Runs kubectl against this control plane, and returns what it printed.
  absl::StatusOr<std::string> Kubectl(std::vector<std::string> arguments);
  // `kubectl apply` of YAML or JSON text.
  absl::Status Apply(absl::string_view manifest);

  // The APIService of deploy/basalt.yaml, for a Basalt on this loopback port.
  absl::Status RegisterApiService(int port);
  absl::Status RemoveApiService();

  // A kube-controller-manager with only these controllers, for one case. It returns at once.
  absl::StatusOr<std::unique_ptr<Process>> StartControllers(absl::string_view controllers);

  // The real kube-scheduler, for the pods that name `name`, with no limit on its requests to speak of. It
  // returns at once. Given a port, it serves its /metrics there, over TLS under this cluster's authority.
  // `more_config` is YAML for the top level of its configuration.
  absl::StatusOr<std::unique_ptr<Process>> StartScheduler(absl::string_view name, int metrics_port = 0,
                                                          absl::string_view more_config = "");

  // An outage: every connection breaks. The server comes back on the same port with the same objects.
  void KillApiServer() { api_server_.reset(); }
  absl::Status StartApiServer();

 private:
  struct Programs {
    std::filesystem::path etcd;
    std::filesystem::path api_server;
    std::filesystem::path kubectl;
    std::filesystem::path controller_manager;
    std::filesystem::path scheduler;
  };

  ControlPlane(ControlPlaneOptions options, std::unique_ptr<Workspace> workspace);

  absl::Status FindPrograms(bool controller_manager);
  absl::Status WriteCredentials();
  absl::Status StartServersOnFreePorts();
  absl::Status WriteKubeconfig();
  absl::Status StartEtcd(int peer_port);
  absl::Status StartControllerManager();
  absl::Status InstallCrds();
  std::string FeatureGates() const;
  std::string FileFlag(absl::string_view flag, absl::string_view file) const;

  const ControlPlaneOptions options_;
  const Credentials credentials_ = Credentials::Generate();
  const std::unique_ptr<Workspace> workspace_;  // Declared before the processes, so it outlives them.
  Programs programs_;
  int etcd_port_ = 0;
  int api_port_ = 0;
  std::unique_ptr<Process> etcd_;
  std::unique_ptr<Process> api_server_;
  std::unique_ptr<Process> controller_manager_;
};

}  // namespace basalt::sandbox
