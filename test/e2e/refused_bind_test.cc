#include <catch2/catch.hpp>

#include "absl/strings/match.h"
#include "test/e2e/scene.h"
#include "test/sandbox/cluster/pod_status.h"

namespace basalt::stage {
namespace {

// While it exists, the API server refuses to bind the pods whose names end in "-5".
class BindBan {
 public:
  explicit BindBan(Stage& stage) : stage_(stage) {
    Must(stage.sandbox().control_plane().Apply(R"yaml(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: ban}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]
  validations: [{expression: "!request.name.endsWith('-5')", message: this pod is banned}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: ban}
spec: {policyName: ban, validationActions: [Deny]}
)yaml"));
    // The pod does not exist, so this binds nothing.
    const kube::Request bind =
        kube::Post(kube::kPods, {"default", "nobody-5"}, "binding",
                   R"({"metadata": {"name": "nobody-5"}, "target": {"name": "node-0"}})");
    Await("the ban is in force", [&] {
      return absl::StrContains(stage.sandbox().client().Call(bind).status().message(), "banned");
    });
  }

  ~BindBan() {
    CHECK(stage_.sandbox().control_plane().Kubectl({"delete", "validatingadmissionpolicybinding/ban"}).ok());
  }

 private:
  Stage& stage_;
};

TEST_CASE_METHOD(Scene, "a refused bind keeps its room and is sent again") {
  {
    const BindBan ban(stage);
    stage.Submit(Gang("gang", "", 6));
    journal.AwaitExcuse("gang-worker-5", "this pod is banned");
    CHECK(sandbox::FindCondition(journal.Pod("gang-worker-5").view(), "PodScheduled")["reason"].Text() ==
          "SchedulerError");
    stage.Submit(Gang("rival", "", 3));
    journal.AwaitExcuse("rival-worker-2", "Insufficient cpu");
  }
  journal.Await(Step::kRunning, "gang", 6);
  CHECK(journal.Count(Step::kBound, "rival") == 0);
  CHECK(Evicted().empty());
}

TEST_CASE_METHOD(Scene, "a gang refused for a minute gives its room back, unless it once ran", "[slow]") {
  const BindBan ban(stage);
  const Job veteran = Gang("veteran", "", 2);
  Run(veteran);
  stage.Annotate("veteran-worker-1", sandbox::kExitCode, "1");
  stage.Annotate("veteran-worker-1", sandbox::kRunFor, "0s");
  journal.Await(Step::kEnded, "veteran");
  stage.Do(CreatePod(veteran.Member({}, 5)));
  journal.AwaitExcuse("veteran-worker-5", "this pod is banned");

  stage.Submit(Gang("stuck", "", 6));
  journal.Await(Step::kRunning, "stuck", 5);
  stage.Submit(Gang("next", "", 5));

  journal.Await(Step::kRunning, "next", 5);
  journal.Await(Step::kGone, "stuck", 5);
  Settle();
  CHECK(journal.Await(Step::kDeleted, "stuck").seen - journal.Await(Step::kCreated, "stuck").seen >=
        absl::Minutes(1));
  CHECK(Evicted() == std::vector<std::string>{"stuck-worker-0", "stuck-worker-1", "stuck-worker-2",
                                              "stuck-worker-3", "stuck-worker-4"});
}

}  // namespace
}  // namespace basalt::stage
