#include "test/kube/fixture.h"

#include <catch2/catch.hpp>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/json.h"

namespace basalt::kube {

sandbox::ControlPlane& SharedControlPlane() {
  static const std::unique_ptr<sandbox::ControlPlane> kPlane = Must(sandbox::ControlPlane::Start());
  return *kPlane;
}

ClusterConfig AdminConfig() { return Must(LoadKubeconfig({SharedControlPlane().kubeconfig()})); }

std::unique_ptr<Client> Connect(const ClusterConfig& config) { return Must(Client::Connect(config)); }

std::string NewNamespace(Client& client) {
  static int count = 0;
  std::string name = absl::StrCat("case-", ++count);
  Must(client.Call(
      Create(kNamespaces, "", Json::Object({{"metadata", Json::Object({{"name", name}})}}).Dump())));
  return name;
}

void MustSucceed(const absl::Status& status) {
  if (!status.ok()) FAIL(status.ToString());
}

bool Eventually(const std::function<bool()>& condition) {
  const absl::Time limit = absl::Now() + absl::Seconds(60);
  while (!condition()) {
    if (absl::Now() > limit) return false;
    absl::SleepFor(absl::Milliseconds(10));
  }
  return true;
}

}  // namespace basalt::kube
