#include "test/harness/bind_ban.h"

#include "absl/strings/match.h"
#include "absl/strings/substitute.h"

namespace basalt::harness {
namespace {

constexpr absl::string_view kBan = R"yaml(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: ban}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]
  validations: [{expression: "!request.name.endsWith('$0')", message: this pod is banned}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: ban}
spec: {policyName: ban, validationActions: [Deny]}
)yaml";

}  // namespace

BindBan::BindBan(Harness& harness, const std::string& suffix) : harness_(harness) {
  Must(harness.sandbox().control_plane().Apply(absl::Substitute(kBan, suffix)));
  // The pod does not exist, so this binds nothing.
  const std::string pod = "nobody" + suffix;
  const kube::Request bind =
      kube::Post(kube::kPods, {"default", pod}, "binding",
                 absl::Substitute(R"({"metadata": {"name": "$0"}, "target": {"name": "node-0"}})", pod));
  Await("the ban is in force", [&] {
    return absl::StrContains(harness.sandbox().client().Call(bind).status().message(), "banned");
  });
}

BindBan::~BindBan() {
  harness_.sandbox()
      .control_plane()
      .Kubectl({"delete", "validatingadmissionpolicybinding/ban"})
      .IgnoreError();
}

}  // namespace basalt::harness
