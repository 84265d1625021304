#include <catch2/catch.hpp>
#include <map>
#include <mutex>

#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "scheduler/base/text.h"
#include "test/batch_fixture/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::batch {
namespace {

// Every Job that a CronJob has made, also those that are gone.
class Firings {
 public:
  explicit Firings(kube::Client& client)
      : watcher_(
            client, {.resource = kube::kJobs, .label_selector = "basalt.sh/cronjob-name=beat"},
            {.on_object = [this](const kube::WireObject& job) {
              const std::lock_guard lock(mutex_);
              ticks_[job.uid] =
                  ParseTime(
                      job.json["metadata"]["annotations"]["volcano.sh/cronjob-scheduled-timestamp"].Text())
                      .value();
            }}) {}

  int Count(absl::Time from, absl::Time to) const {
    const std::lock_guard lock(mutex_);
    return static_cast<int>(std::ranges::count_if(
        ticks_, [&](const auto& job) { return job.second >= from && job.second <= to; }));
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, absl::Time> ticks_;  // By UID.
  kube::Watcher watcher_;
};

}  // namespace

TEST_CASE_METHOD(Fixture, "across kill -9 no tick is lost and none is doubled") {
  const absl::Duration period = absl::Seconds(3);
  const Firings firings(harness.sandbox().client());
  // Its Jobs delete themselves, so only the status can show that they have run.
  Apply(CronJob("beat", "schedule: '@every 3s'",
                "deletionPolicy: {onSuccess: DeleteSelf}, tasks: [" +
                    Task("w", 1, "", "sandbox.basalt.sh/run-for: 0s") + "]"));
  const absl::Time created =
      ParseTime(Read(kube::kCronJobs, "beat").view()["metadata"]["creationTimestamp"].Text()).value();

  // Before the Job is made, around its creation and the status, and while it runs.
  for (const int milliseconds : {-100, 5, 25, 150}) {
    const absl::Time tick = created + absl::Ceil(absl::Now() + absl::Milliseconds(200) - created, period);
    absl::SleepFor(tick + absl::Milliseconds(milliseconds) - absl::Now());
    KillBasalt();
    StartBasalt();
    // Only the latest missed tick runs, so a restart that took most of a period may lose this one.
    const absl::Time last = absl::Now() < tick + period / 2 ? tick : absl::InfiniteFuture();
    Await("the tick has fired", [&] { return firings.Count(tick, last) > 0; });
  }
  Patch(kube::kCronJobs, "beat", R"({"spec": {"suspend": true}})");
  Await("its Jobs are gone", [&] { return Names(kube::kJobs, "beat").empty(); });
  CHECK(firings.Count(absl::InfinitePast(), created) == 0);
  for (absl::Time tick = created; tick < absl::Now(); tick += period) CHECK(firings.Count(tick, tick) <= 1);
  CHECK(Read(kube::kCronJobs, "beat").view()["status"]["lastSuccessfulTime"]);
}

TEST_CASE_METHOD(Fixture, "CronJobs forbid, replace, and warn once of what cannot work") {
  const std::string tasks = "tasks: [" + Task("w", 1) + "], ";
  Apply(CronJob("never", "schedule: 0 0 31 2 *", tasks) +
        CronJob("broken", "schedule: '@every 1s'", tasks + "plugins: {mpi: []}") +
        CronJob("imageless", "schedule: '@every 1s'",
                "tasks: [{name: w, replicas: 1, template: {spec: {restartPolicy: Never, containers: [{name: "
                "c}]}}}]") +
        CronJob("forbid", "schedule: '@every 1s', concurrencyPolicy: Forbid", tasks) +
        CronJob("replace", "schedule: '@every 1s', concurrencyPolicy: Replace", tasks));
  harness.AwaitEvent({"default", "never"}, "names no date that exists");
  harness.AwaitEvent({"default", "broken"}, R"(spec.plugins.mpi: there is no task "master")");
  harness.AwaitEvent({"default", "imageless"}, "spec.containers[0].image: Required value");
  KillBasalt();
  StartBasalt();
  harness.AwaitEvent({"default", "forbid"}, "waits for Job forbid-");
  harness.AwaitEvent({"default", "replace"}, "deleted Job replace-");
  CHECK(Names(kube::kJobs, "forbid").size() == 1);
  CHECK(Names(kube::kJobs, "replace").size() <= 1);
  CHECK(Names(kube::kJobs, "broken").empty());
  CHECK(Names(kube::kJobs, "imageless").empty());
  CHECK(WarningReasons("imageless") == std::vector<std::string>{"FailedCreate"});
  CHECK(WarningReasons("never") == std::vector<std::string>{"InvalidSchedule"});
  CHECK(WarningReasons("broken") == std::vector<std::string>{"InvalidJobTemplate"});
}

TEST_CASE_METHOD(Fixture, "a denial that passes does not stop a CronJob for good") {
  // Like a webhook's 400, this reason's 413 says nothing of the object's validity.
  const std::string policy = R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [batch.volcano.sh], apiVersions: ['*'], operations: [CREATE], resources: [jobs]}]
  validations: [{expression: 'false', reason: RequestEntityTooLarge, message: frozen for now}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze}
spec: {policyName: freeze, validationActions: [Deny]}
---
)";
  Apply(policy + CronJob("thaw", "schedule: '@every 1s', concurrencyPolicy: Replace",
                         "tasks: [" + Task("w", 0) + "]"));
  harness.AwaitEvent({"default", "thaw"}, "frozen for now");
  Must(control_plane().Kubectl({"delete", "validatingadmissionpolicybinding", "freeze"}));
  Await("it fires again", [&] { return !Names(kube::kJobs, "thaw").empty(); });
  CHECK_FALSE(Read(kube::kCronJobs, "thaw").view()["status"]["refusal"]);
}

TEST_CASE_METHOD(Fixture, "every example is accepted, and runs") {
  Must(harness.sandbox().AddNode({.name = "large", .cpu = "16"}));
  for (int index = 0; index < 4; ++index) {
    Must(harness.sandbox().AddNode(
        {.name = absl::StrCat("racked-", index),
         .gpus = 8,
         .labels = {{"network.topology.nvidia.com/spine", "block"},
                    {"network.topology.nvidia.com/leaf", absl::StrCat("rack-", index / 2)}}}));
  }
  Apply(R"(apiVersion: v1
kind: PersistentVolume
metadata: {name: for-results}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /none}}
)");
  std::vector<std::string> arguments = {"apply"};
  for (const auto& entry : std::filesystem::directory_iterator(sandbox::SourcePath("deploy/examples"))) {
    // The simulator's input, the reporting workload and the devices are tried by their own tests.
    const std::string name = entry.path().filename();
    if (name.ends_with(".yaml") && name != "simulation.yaml" && name != "train.yaml" &&
        name != "devices.yaml")
      arguments.push_back("--filename=" + entry.path().string());
  }
  std::sort(arguments.begin() + 1, arguments.end());  // A Command follows its Job.
  Must(control_plane().Kubectl(arguments));
  const std::vector<std::string> jobs = Names(kube::kJobs);
  CHECK(jobs.size() >= 11);
  for (const std::string& job : jobs) {
    if (Read(kube::kJobs, job).view()["metadata"]["ownerReferences"]) continue;  // A tick came meanwhile.
    AwaitPhase(job, job == "hello" ? "Aborted" : "Running");
  }

  const std::string quickly = R"({"spec": {"schedule": "@every 1s"}})";
  Patch(kube::kCronJobs, "nightly", quickly);
  Patch(kube::kCronJobs, "ray-hourly", quickly);
  journal.Await(Step::kRunning, "nightly-");
  journal.Await(Step::kRunning, "ray-hourly-", 4);
  const std::string ray = Names(kube::kJobs, "ray-hourly").at(0);
  Exit(ray + "-submitter-0", 1);
  AwaitPhase(ray, "Failed");
  AwaitGone(kube::kPods, ray + "-worker-1");
  CHECK(journal.Count(Step::kDeleted, ray + "-head") == 0);
}

TEST_CASE_METHOD(Fixture, "Deployments, StatefulSets and batch Jobs are scheduled") {
  const auto workload = [](const char* version, const char* kind, const char* name, const char* spec,
                           const char* restart) {
    return absl::Substitute(R"(apiVersion: $0
kind: $1
metadata: {name: $2}
spec: {$3, template: {metadata: {labels: {app: $2}},
  spec: {schedulerName: volcano, restartPolicy: $4, containers: [{name: main, image: none}]}}}
---
)",
                            version, kind, name, spec, restart);
  };
  Apply(
      workload("apps/v1", "Deployment", "web", "replicas: 3, selector: {matchLabels: {app: web}}", "Always") +
      workload("apps/v1", "StatefulSet", "db", "replicas: 3, selector: {matchLabels: {app: db}}", "Always") +
      workload("batch/v1", "Job", "sum", "parallelism: 3, completions: 3", "Never"));
  AwaitField(kube::kDeployments, "web", "status.readyReplicas", "3");
  AwaitField(kube::kStatefulSets, "db", "status.readyReplicas", "3");
  journal.Await(Step::kRunning, "sum", 3);
  for (const std::string& pod : Names(kube::kPods, "sum")) Exit(pod, 0);
  AwaitField(kube::kBatchJobs, "sum", "status.succeeded", "3");
}

TEST_CASE_METHOD(Fixture, "a PodGroup that KubeRay shrinks to nothing holds no quota, and can grow again") {
  // The queue's capability fits one of the two groups.
  const auto group = [](const char* name, const char* spec) {
    return absl::Substitute(
        "apiVersion: scheduling.volcano.sh/v1beta1\nkind: PodGroup\nmetadata: {name: $0}\nspec: {queue: ray, "
        "$1}\n",
        name, spec);
  };
  const auto run_cluster = [&](const std::string& prefix) {
    for (const char* pod : {"head", "worker"})
      harness.Do(harness::CreatePod({.name = prefix + pod, .group = "ray-pg"}));
    journal.Await(Step::kRunning, prefix, 2);
    harness.Do(harness::CreatePod({.name = prefix + "submitter", .group = "ray-pg"}));
    journal.Await(Step::kRunning, prefix + "submitter");
  };
  Apply(
      "apiVersion: scheduling.volcano.sh/v1beta1\nkind: Queue\nmetadata: {name: ray}\nspec: {capability: "
      "{cpu: 3}}\n---\n" +
      group("ray-pg", "minMember: 2, minResources: {cpu: 3}"));
  run_cluster("first-");
  Apply(group("rival", "minMember: 1, minResources: {cpu: 3}"));
  AwaitField(kube::kPodGroups, "rival", "status.phase", "Pending");

  for (const std::string& pod : Names(kube::kPods, "first-"))
    harness.Do(kube::Delete(kube::kPods, {"default", pod}));
  Patch(kube::kPodGroups, "ray-pg", R"({"spec": {"minMember": 0, "minResources": null}})");
  AwaitField(kube::kPodGroups, "rival", "status.phase", "Inqueue");
  harness.Do(kube::Delete(kube::kPodGroups, {"default", "rival"}));

  Patch(kube::kPodGroups, "ray-pg", R"({"spec": {"minMember": 2, "minResources": {"cpu": 3}}})");
  run_cluster("second-");
}

TEST_CASE_METHOD(Fixture,
                 "Jobs run without a CronJob definition and under Volcano's, and the log says what is lost") {
  KillBasalt();
  const auto remove = [](const char* path) {
    return absl::Substitute(
        R"({"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/$0"})", path);
  };
  harness.Do(kube::Patch(
      kube::kDefinitions, {"", "jobs.batch.volcano.sh"}, kube::PatchType::kJson,
      absl::Substitute("[$0, $1, $2]", remove("status/properties/ledger"),
                       remove("spec/x-kubernetes-validations"), remove("spec/properties/deletionPolicy"))));
  Must(control_plane().Kubectl({"delete", "crd", "cronjobs.batch.volcano.sh"}));
  StartBasalt();
  for (const char* words :
       {"the API server drops spec.deletionPolicy, status.ledger;", "CronJob objects are not served"}) {
    Await(words, [&] { return harness.BasaltLog().find(words) != std::string::npos; });
  }

  Apply(Job("plain", "policies: [{event: PodEvicted, action: RestartJob}], tasks: [" + Task("w", 2) + "]"));
  CHECK_FALSE(AwaitPhase("plain", "Running").view()["status"]["ledger"]);
  const std::string other = Uid(kube::kPods, "plain-w-1");
  harness.Do(kube::Delete(kube::kPods, {"default", "plain-w-0"}));
  AwaitReplacement("plain-w-1", other);
  CHECK(AwaitPhase("plain", "Running").view()["status"]["retryCount"].Int32() == 1);

  // The controller begins as soon as its definition is there.
  Must(control_plane().Kubectl({"apply", "--filename", sandbox::SourcePath("deploy/crds")}));
  Await("CronJobs are served", [&] {
    return control_plane()
        .Apply(CronJob("late", "schedule: '@every 1s', concurrencyPolicy: Forbid",
                       "tasks: [" + Task("w", 1) + "]"))
        .ok();
  });
  journal.Await(Step::kRunning, "late-");
}

}  // namespace basalt::batch
