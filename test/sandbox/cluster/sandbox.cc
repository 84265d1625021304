#include "test/sandbox/cluster/sandbox.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/auth/config.h"

namespace basalt::sandbox {

absl::StatusOr<std::unique_ptr<Sandbox>> Sandbox::Start(ControlPlaneOptions options) {
  auto control_plane = ControlPlane::Start(std::move(options));
  if (!control_plane.ok()) return control_plane.status();
  const auto config = kube::LoadKubeconfig({(*control_plane)->kubeconfig()});
  if (!config.ok()) return config.status();
  auto client = kube::Client::Connect(*config);
  if (!client.ok()) return client.status();
  return std::unique_ptr<Sandbox>(new Sandbox(*std::move(control_plane), *std::move(client)));
}

Sandbox::Sandbox(std::unique_ptr<ControlPlane> control_plane, std::unique_ptr<kube::Client> client)
    : control_plane_(std::move(control_plane)), client_(std::move(client)), kubelets_(*client_) {}

absl::Status Sandbox::AddNode(const NodeOptions& node) {
  Json labels = Json::Object({{"kubernetes.io/hostname", node.name}, {"kubernetes.io/os", "linux"}});
  for (const auto& [key, value] : node.labels) labels.Set(key, value);
  Json resources = Json::Object({{"cpu", node.cpu}, {"memory", node.memory}, {"pods", "110"}});
  if (node.gpus > 0) resources.Set("nvidia.com/gpu", absl::StrCat(node.gpus));
  const Json ready = Json::Object({{"type", "Ready"}, {"status", "True"}, {"reason", "KubeletReady"}});

  const Json address = Json::Object({{"type", "InternalIP"}, {"address", "127.0.0.1"}});
  const Json port = Json::Object({{"Port", logs_.port()}});
  const Json object =
      Json::Object({{"metadata", Json::Object({{"name", node.name}, {"labels", labels}})},
                    {"status", Json::Object({{"capacity", resources},
                                             {"allocatable", resources},
                                             {"addresses", Json::Array({address})},
                                             {"daemonEndpoints", Json::Object({{"kubeletEndpoint", port}})},
                                             {"conditions", Json::Array({ready})}})}});
  absl::Status status = client_->Call(kube::Create(kube::kNodes, "", object.Dump())).status();
  if (status.ok()) return status;
  return {status.code(), absl::StrCat("cannot add node ", node.name, ": ", status.message())};
}

}  // namespace basalt::sandbox
