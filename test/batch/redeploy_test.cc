#include <catch2/catch.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "scheduler/base/text.h"
#include "test/batch_fixture/fixture.h"

namespace basalt::batch {
namespace {

using Reasons = std::vector<std::string>;

constexpr const char* kRequested = "basalt.sh/checkpoint-requested";

// One pod, which stops and starts only when it is told to. Any event would end the Job.
std::string Service(const std::string& name, const std::string& image, const std::string& options,
                    const char* cpu = "100m") {
  return Job(name, absl::Substitute(R"(redeploy: {$1}, policies: [{event: '*', action: TerminateJob}],
      tasks: [{name: w, replicas: 1, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 600,
        containers: [{name: c, image: $0, resources: {requests: {cpu: $2}}}]},
      metadata: {annotations: {sandbox.basalt.sh/start-takes: 1h, sandbox.basalt.sh/stop-takes: 1h}}}}])",
                                    image, options, cpu));
}

class RedeployFixture : public Fixture {
 protected:
  void AwaitDeployPhase(const std::string& job, const std::string& phase) {
    AwaitField(kube::kJobs, job, "status.redeploy.phase", phase);
  }

  // Waits until the Job's pod is of this image and bound, and gives the path that it is to restore.
  std::string AwaitVersion(const std::string& job, const std::string& image) {
    std::string path;
    Await(job + " has a pod of " + image, [&] {
      const Json pod = Read(kube::kPods, job + "-w-0");
      if (!pod.view()["spec"]["nodeName"]) return false;
      const JsonView container = pod.view()["spec"]["containers"].Items().at(0);
      path = container["env"] ? container["env"].Items().at(0)["value"].Text() : "";
      return container["image"].Text() == image;
    });
    return path;
  }

  void Start(const std::string& job) {
    harness.Annotate(job + "-w-0", sandbox::kStartTakes, "0s");
    AwaitPhase(job, "Running");
  }

  void LetStop(const std::string& job) {
    Await(job + "'s pod is being deleted", [&] {
      return static_cast<bool>(Read(kube::kPods, job + "-w-0").view()["metadata"]["deletionTimestamp"]);
    });
    harness.Annotate(job + "-w-0", sandbox::kStopTakes, "0s");
  }

  void Save(const std::string& job, const std::string& path, absl::Duration age = absl::ZeroDuration()) {
    Patch(kube::kPods, job + "-w-0",
          absl::Substitute(R"({"metadata": {"annotations": {
        "basalt.sh/last-checkpoint-path": "$0", "basalt.sh/last-checkpoint-time": "$1"}}})",
                           path, basalt::FormatTime(absl::Now() - age)));
  }

  bool IsAsked(const std::string& job) {
    return static_cast<bool>(Read(kube::kPods, job + "-w-0").view()["metadata"]["annotations"][kRequested]);
  }

  void Answer(const std::string& job) {
    Await(job + " is asked to save", [&] { return IsAsked(job); });
    Save(job, "/savepoint");
  }

  void AwaitWarnings(const std::string& job, const Reasons& wanted) {
    Await(job + " has its warnings", [&] { return WarningReasons(job).size() >= wanted.size(); });
    CHECK_THAT(WarningReasons(job), Catch::UnorderedEquals(wanted));
  }
};

}  // namespace

TEST_CASE_METHOD(RedeployFixture, "every way through a redeploy, also with kill -9 in each phase") {
  const bool crashes = GENERATE(false, true);
  CAPTURE(crashes);
  const auto crash = [&] {
    if (!crashes) return;
    KillBasalt();
    StartBasalt();
  };
  const std::string silent = "savepointTimeoutSeconds: 1, ";
  const std::pair<std::string, std::string> jobs[] = {
      {"saves", ""},     {"breaks", ""},    {"recovers", silent},
      {"stays", silent}, {"stale", silent}, {"empties", silent + "fallbackWithoutState: true"}};
  const auto deploy = [&](const std::string& image) {
    std::string manifest;
    for (const auto& [job, options] : jobs) manifest += Service(job, image, options);
    Apply(manifest);
  };
  deploy("v1");
  for (const auto& [job, options] : jobs) {
    AwaitVersion(job, "v1");
    Start(job);
  }
  Save("recovers", "/checkpoint", absl::Minutes(50));
  for (const char* job : {"stale", "empties"}) Save(job, "/checkpoint", absl::Minutes(70));
  const std::string old_pod = Uid(kube::kPods, "stays-w-0");

  deploy("v2");
  for (const char* job : {"saves", "breaks"}) AwaitDeployPhase(job, "Savepointing");
  crash();
  for (const char* job : {"saves", "breaks"}) Answer(job);
  for (const char* job : {"saves", "breaks", "recovers", "empties"}) AwaitDeployPhase(job, "Submitting");
  for (const char* job : {"stays", "stale"}) AwaitDeployPhase(job, "DeployFailed");
  crash();
  for (const char* job : {"saves", "breaks", "recovers", "empties"}) LetStop(job);
  CHECK(AwaitVersion("saves", "v2") == "/savepoint");
  CHECK(AwaitVersion("breaks", "v2") == "/savepoint");
  CHECK(AwaitVersion("recovers", "v2") == "/checkpoint");
  CHECK(AwaitVersion("empties", "v2").empty());

  Save("breaks", "/spoilt");
  harness.Annotate("breaks-w-0", sandbox::kExitCode,
                   "broken");  // The kubelet fails the pod before it starts.
  AwaitDeployPhase("breaks", "RollingBack");
  crash();
  CHECK(AwaitVersion("breaks", "v1") == "/savepoint");
  for (const char* job : {"saves", "breaks", "recovers", "empties"}) Start(job);

  for (const auto& [job, options] : jobs) {
    AwaitDeployPhase(job, job == "breaks" || job == "stays" || job == "stale" ? "DeployFailed" : "Running");
    CHECK_FALSE(AwaitPhase(job, "Running").view()["status"]["retryCount"]);
    Await("nothing is asked of " + job, [&, &name = job] { return !IsAsked(name); });
  }
  CHECK(Uid(kube::kPods, "stays-w-0") == old_pod);
  CHECK_THAT(Read(kube::kJobs, "stale").view()["status"]["redeploy"]["message"].Text(),
             Catch::Contains("older than maxCheckpointRestoreAgeSeconds"));
  if (crashes) return;  // An event that was still in line is lost with its process.
  AwaitWarnings("empties", {"SavepointFailed", "RestoringWithoutState"});
  AwaitWarnings("stays", {"SavepointFailed", "DeployFailed"});
  AwaitWarnings("breaks", {"RollingBack", "RolledBack"});
  CHECK(WarningReasons("saves").empty());
}

// Recovering lasts for one write, too short to aim a signal at, so its stored form is put there instead.
TEST_CASE_METHOD(RedeployFixture, "a new process carries on from Recovering") {
  Apply(Service("svc", "v1", ""));
  AwaitVersion("svc", "v1");
  Start("svc");
  Save("svc", "/checkpoint", absl::Minutes(50));
  Apply(Service("svc", "v2", ""));
  AwaitDeployPhase("svc", "Savepointing");
  KillBasalt();
  harness.Do(kube::PatchStatus(kube::kJobs, {"default", "svc"}, kube::PatchType::kMerge,
                               R"({"status": {"redeploy": {"phase": "Recovering"}}})"));
  StartBasalt();
  LetStop("svc");
  CHECK(AwaitVersion("svc", "v2") == "/checkpoint");
}

TEST_CASE_METHOD(RedeployFixture, "a redeploy keeps its nodes in a full cluster, across kill -9") {
  Apply(Service("left", "v1", "", "4") + Service("right", "v1", "", "4"));
  for (const char* job : {"left", "right"}) {
    AwaitVersion(job, "v1");
    Start(job);
  }
  harness.Do(harness::CreatePod({.name = "rival"}));
  journal.AwaitPendingMessage("rival");

  Apply(Service("left", "v2", "", "4") + Service("right", "v2", "", "4"));
  for (const char* job : {"left", "right"}) Answer(job);
  LetStop("left");
  AwaitVersion("left", "v2");
  journal.Await(Step::kDeleted, "right");
  KillBasalt();
  LetStop("right");
  AwaitGone(kube::kPods, "right-w-0");
  StartBasalt();
  AwaitVersion("right", "v2");
  CHECK(journal.Count(Step::kBound, "rival") == 0);

  harness.Do(kube::Delete(kube::kJobs, {"default", "right"}));
  journal.Await(Step::kBound, "rival");
}

TEST_CASE_METHOD(RedeployFixture, "a version that cannot run is refused while the old pods run") {
  struct Case {
    std::string job, from, to, words;
  };
  const std::string pod = "restartPolicy: Never";
  const Case cases[] = {
      {"imageless", "image: v2", "image: ''", "image: Required value"},
      {"typo", "requests:", "limit:", R"(unknown field "spec.containers[0].resources.limit")"},
      {"mistyped", "image: v2", "image: v2, env: [{name: A, value: 8}]", "cannot unmarshal number"},
      {"classless", pod, pod + ", priorityClassName: none", "no PriorityClass with name none"},
      {"large", "cpu: 100m", "cpu: 5", "2 node(s) have too little cpu for one pod"},
      {"many", "replicas: 1", "replicas: 81", "needs 81 pod(s), and empty nodes would fit 80"},
      {"picky", pod, pod + ", nodeSelector: {pool: none}", "2 node(s) didn't match"},
      {"claimless", pod, pod + ", volumes: [{name: v, persistentVolumeClaim: {claimName: none}}]",
       R"(the claim "none")"},
      {"unmounted",
       "redeploy:", "volumes: [{mountPath: /v, volumeClaimName: none}], redeploy:", R"(the claim "none")"},
      {"misclaimed", "redeploy:", "volumes: [{mountPath: /v, volumeClaim: {storageclassName: a}}], redeploy:",
       "storageclassName"},
      {"capped", "cpu: 100m", "cpu: 2", R"(needs cpu 2, and the capability of queue "small" is 1)"},
  };
  const auto version = [](const Case& each, const char* image) {
    return absl::StrReplaceAll(
        Service(each.job, image, ""),
        {{"redeploy:", each.job == "capped" ? "queue: small, redeploy:" : "redeploy:"}});
  };
  std::string good =
      "apiVersion: scheduling.volcano.sh/v1beta1\nkind: Queue\nmetadata: {name: small}\n"
      "spec: {capability: {cpu: 1}}\n---\n";
  std::string bad;
  for (const Case& each : cases) {
    good += version(each, "v1");
    bad += absl::StrReplaceAll(version(each, "v2"), {{each.from, each.to}});
  }
  Apply(good);
  for (const Case& each : cases) {
    AwaitVersion(each.job, "v1");
    Start(each.job);
  }
  Apply(bad);
  for (const Case& each : cases) {
    CAPTURE(each.job);
    const Json job = AwaitField(kube::kJobs, each.job, "status.redeploy.phase", "DeployFailed");
    CHECK_THAT(job.view()["status"]["redeploy"]["message"].Text(), Catch::Contains(each.words));
    CHECK(job.view()["status"]["running"].Int32() == 1);
    CHECK_FALSE(IsAsked(each.job));
    CHECK(journal.Count(Step::kDeleted, each.job) == 0);
    AwaitWarnings(each.job, {"DeployFailed"});
  }
  // A node that is only cordoned will be back.
  for (const char* node : {"node-0", "node-1"}) Must(control_plane().Kubectl({"cordon", node}));
  Apply(absl::StrReplaceAll(Service("many", "v2", ""), {{"replicas: 1", "replicas: 80"}}));
  AwaitDeployPhase("many", "Savepointing");
}

TEST_CASE_METHOD(RedeployFixture, "a ResourceQuota that the old pods fill keeps no version out") {
  const auto deploy = [&](const char* image, const char* cpu) {
    Apply(absl::StrReplaceAll(Service("svc", image, "", cpu),
                              {{"name: svc", "name: svc, namespace: rationed"}}));
  };
  const auto await_status = [&](const std::string& path, const std::string& words) {
    Await(path + " has " + words, [&] {
      return absl::StrContains(Must(control_plane().Kubectl({"get", "vcjob/svc", "--namespace=rationed",
                                                             "--output=jsonpath={.status." + path + "}"})),
                               words);
    });
  };
  Apply(R"({apiVersion: v1, kind: Namespace, metadata: {name: rationed}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: rationed}, spec: {hard: {cpu: 1}}})");
  harness.Do(kube::PatchStatus(kube::kQuotas, {"rationed", "q"}, kube::PatchType::kMerge,
                               R"({"status": {"hard": {"cpu": "1"}, "used": {"cpu": "0"}}})"));
  Await("the namespace has its account", [&] {
    return control_plane().Kubectl({"get", "serviceaccount/default", "--namespace=rationed"}).ok();
  });
  deploy("v1", "1");
  await_status("pending", "1");
  Must(control_plane().Kubectl({"annotate", "pod/svc-w-0", "--namespace=rationed", "--overwrite",
                                "sandbox.basalt.sh/start-takes=0s", "sandbox.basalt.sh/stop-takes=0s"}));
  await_status("running", "1");
  deploy("v2", "2");
  await_status("redeploy.message", "exceeded quota");
  deploy("v2", "1");
  await_status("redeploy.phase", "Savepointing");
  Must(control_plane().Kubectl({"delete", "vcjob/svc", "--namespace=rationed", "--cascade=foreground"}));
}

TEST_CASE_METHOD(RedeployFixture, "a version that gets no node is rolled back within its start timeout") {
  Apply(Service("svc", "v1", ""));
  AwaitVersion("svc", "v1");
  Start("svc");
  Apply(Service("svc", "v2", "skipFitCheck: true, startTimeoutSeconds: 2", "5"));
  Answer("svc");
  LetStop("svc");
  harness.AwaitEvent({"default", "svc"}, "no pod got a node within startTimeoutSeconds");
  CHECK(AwaitVersion("svc", "v1") == "/savepoint");
}

TEST_CASE_METHOD(RedeployFixture, "a rollback also undoes the Job's other fields that shape its pods") {
  Apply(Service("svc", "v1", ""));
  AwaitVersion("svc", "v1");
  Start("svc");
  Apply(absl::StrReplaceAll(Service("svc", "v2", "startTimeoutSeconds: 2"),
                            {{"redeploy:", "schedulerName: volcanoo, priorityClassName: low, redeploy:"}}));
  Answer("svc");
  LetStop("svc");
  harness.AwaitEvent({"default", "svc"}, "no pod got a node within startTimeoutSeconds");
  CHECK(AwaitVersion("svc", "v1") == "/savepoint");
  CHECK_FALSE(Read(kube::kPods, "svc-w-0").view()["spec"]["priorityClassName"]);
}

TEST_CASE_METHOD(RedeployFixture,
                 "a larger version that does not fit leaves the reservation to the rollback") {
  Apply(Service("svc", "v1", "", "2"));
  AwaitVersion("svc", "v1");
  Start("svc");
  for (const char* name : {"a", "b", "c"}) harness.Do(harness::CreatePod({.name = name, .cpus = 2}));
  journal.Await(Step::kRunning, "", 4);
  harness.Do(harness::CreatePod({.name = "waiting", .cpus = 2}));
  Apply(Service("svc", "v2", "startTimeoutSeconds: 2", "3"));
  Answer("svc");
  LetStop("svc");
  harness.AwaitEvent({"default", "svc"}, "no pod got a node within startTimeoutSeconds");
  CHECK(AwaitVersion("svc", "v1") == "/savepoint");
  CHECK(journal.Count(Step::kBound, "waiting") == 0);
}

// No JobManager is called here, since a pod of the sandbox has no address.
TEST_CASE_METHOD(RedeployFixture,
                 "Flink never starts empty for a lost savepoint, nor with high availability") {
  const auto flink = [](const char* name, const char* image, const std::string& argument) {
    return Job(name,
               absl::Substitute(
                   R"(redeploy: {driver: flink, fallbackWithoutState: true}, tasks: [{name: w, replicas: 1,
        template: {spec: {restartPolicy: Never, containers: [{name: c, image: $0, args: [standalone-job, $1]}]}}}])",
                   image, argument));
  };
  const std::string on = "-Dhigh-availability.type=kubernetes";
  Apply(flink("lost", "v1", "a") + flink("later", "v1", "a") + flink("first", "v1", on));
  AwaitField(kube::kJobs, "first", "status.state.reason", "InvalidSpec");
  for (const char* job : {"lost", "later"}) AwaitPhase(job, "Running");
  Apply(flink("lost", "v2", "a") + flink("later", "v2", on));
  harness.AwaitEvent({"default", "later"}, "high availability is on");
  AwaitDeployPhase("later", "DeployFailed");
  CHECK(journal.Count(Step::kDeleted, "later") == 0);

  AwaitDeployPhase("lost", "Savepointing");
  KillBasalt();
  harness.Do(kube::PatchStatus(
      kube::kJobs, {"default", "lost"}, kube::PatchType::kMerge,
      R"({"status": {"redeploy": {"stopAskedAt": ")" + basalt::FormatTime(absl::Now()) + "\"}}}"));
  Exit("lost-w-0", 0);
  journal.Await(Step::kEnded, "lost-w-0");
  StartBasalt();
  harness.AwaitEvent({"default", "lost"}, "waits for its savepoint to be reported");
  CHECK(journal.Count(Step::kDeleted, "lost") == 0);
  Patch(kube::kJobs, "lost",
        absl::Substitute(R"({"metadata": {"annotations": {"basalt.sh/last-checkpoint-path": "/found",
            "basalt.sh/last-checkpoint-time": "$0"}}})",
                         basalt::FormatTime(absl::Now())));
  Await("it starts from there",
        [&] { return absl::StrContains(Read(kube::kPods, "lost-w-0").Dump(), "--fromSavepoint=/found"); });
}

TEST_CASE_METHOD(RedeployFixture,
                 "a Job saves before it is deleted, and a version that is refused late is rolled back") {
  const std::string options = "deleteMode: Savepoint";
  Apply(Service("svc", "v1", options));
  AwaitVersion("svc", "v1");
  Start("svc");
  Apply(Service("svc", "banned", options));
  AwaitDeployPhase("svc", "Savepointing");
  Apply(R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: images}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "object.spec.containers[0].image != 'banned'", message: not that image}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: images}
spec: {policyName: images, validationActions: [Deny]}
)");
  Await("the policy is in force", [&] {
    return !control_plane().Kubectl({"run", "probe", "--image=banned", "--dry-run=server"}).ok();
  });
  Answer("svc");
  const std::string old_pod = Uid(kube::kPods, "svc-w-0");
  LetStop("svc");
  harness.AwaitEvent({"default", "svc"}, "not that image; the last good version starts from");
  CHECK(AwaitVersion("svc", "v1") == "/savepoint");
  Start("svc");
  AwaitDeployPhase("svc", "DeployFailed");
  CHECK(Uid(kube::kPods, "svc-w-0") != old_pod);
  Must(control_plane().Kubectl({"delete", "validatingadmissionpolicybinding", "images"}));

  harness.Do(kube::Delete(kube::kJobs, {"default", "svc"}));
  Await("it is asked to save", [&] { return IsAsked("svc"); });
  Save("svc", "/last");
  AwaitGone(kube::kJobs, "svc");
  harness.AwaitEvent({"default", "svc"}, R"(saved before its deletion: "/last")");
}

}  // namespace basalt::batch
