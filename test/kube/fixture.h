#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "scheduler/kube/client.h"
#include "test/sandbox/control_plane/control_plane.h"

namespace basalt::kube {

// One control plane for all cases, started on first use.
sandbox::ControlPlane& SharedControlPlane();
ClusterConfig AdminConfig();
std::unique_ptr<Client> Connect(const ClusterConfig& config = AdminConfig());

// Creates a namespace that no other case uses.
std::string NewNamespace(Client& client);

// Fails the case unless `status` is OK.
void MustSucceed(const absl::Status& status);
template <typename T>
T Must(absl::StatusOr<T> result) {
  MustSucceed(result.status());
  return *std::move(result);
}

// Waits for `condition`, up to a limit that only a failure reaches.
bool Eventually(const std::function<bool()>& condition);

}  // namespace basalt::kube
