// What `preflight` says of a cluster that Volcano runs, and `hand-back`.
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "test/cli/fixture.h"

namespace basalt::cli_test {
namespace {

// In `spec`, POD stands for the members of a plain pod's spec.
std::string JobOf(const std::string& name, const std::string& spec) {
  return absl::StrCat(
      "{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: ", name, "}, spec: {",
      absl::StrReplaceAll(spec, {{"POD", "restartPolicy: Never, containers: [{name: c, image: none}]"}}),
      "}}\n---\n");
}

std::string DeploymentOf(const std::string& name, const std::string& label, const std::string& arguments) {
  return absl::Substitute(
      R"({apiVersion: apps/v1, kind: Deployment, metadata: {name: $0, namespace: other, labels: {$1}},
 spec: {selector: {matchLabels: {$1}}, template: {metadata: {labels: {$1}}, spec: {
   containers: [{name: c, image: none, args: [$2], volumeMounts: [{name: conf, mountPath: /conf}]}],
   volumes: [{name: conf, configMap: {name: $0}}]}}}}
---
)",
      name, label, arguments);
}

}  // namespace

TEST_CASE_METHOD(Fixture, "preflight lists the live objects that Basalt would not serve") {
  Apply(Manifest{.name = "fine", .spec = "networkTopology: {mode: hard, highestTierAllowed: 1},"}.Yaml() +
        Manifest{.name = "shared", .spec = "queue: namespace/team,"}.Yaml() +
        Manifest{.name = "done", .spec = "queue: namespace/team,"}.Yaml() +
        Manifest{.name = "sliced", .resources = "volcano.sh/gpu-number: 1"}.Yaml() +
        Manifest{.name = "foreign", .resources = "volcano.sh/gpu-number: 1", .spec = "schedulerName: other,"}
            .Yaml() +
        JobOf("circle",
              "tasks: [{name: a, replicas: 1, dependsOn: {name: [b]}, template: {spec: {POD}}},"
              "{name: b, replicas: 1, dependsOn: {name: [a]}, template: {spec: {POD}}}]") +
        QueueYaml("far", "extendClusters: [{name: west}]") + R"(
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: CronJob, metadata: {name: nightly}, spec: {schedule: "@daily", jobTemplate: {
  spec: {queue: namespace/team, tasks: [{replicas: 1, template: {spec: {containers: [{name: c, image: none}]}}}]}}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: hosts},
 spec: {minMember: 2, queue: namespace/team}}
---
{apiVersion: v1, kind: Pod, metadata: {name: pinned, annotations: {volcano.sh/numa-topology-policy: restricted},
   ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u, controller: true}]},
 spec: {schedulerName: volcano, nodeName: node-0, containers: [{name: c, image: none}]}}
)");
  for (const auto& [job, phase] : {std::pair("shared", "Running"), std::pair("done", "Completed")}) {
    harness.Do(kube::PatchStatus(kube::kJobs, {"default", job}, kube::PatchType::kMerge,
                                 absl::Substitute(R"({"status": {"state": {"phase": "$0"}}})", phase)));
  }
  const Result result = Basalt({"preflight"});
  CHECK(result.code == 3);
  for (const char* words :
       {"failure objects Job default/shared could not start or restart: its PodGroup's spec.queue",
        R"(Job default/sliced could not start or restart: task "w" needs a GPU in the gpu-share mode)",
        "Job default/circle could not start or restart: spec.tasks: dependsOn forms a cycle",
        "a Job of CronJob default/nightly could not start", "Queue far has spec.extendClusters",
        R"(new pods of PodGroup default/hosts would wait: spec.queue "namespace/team")",
        "a new pod of ReplicaSet default/web would wait: it needs a NUMA policy"}) {
    CHECK_THAT(Squeezed(result.out), Contains(words));
  }
  CHECK_THAT(result.out,
             !Contains("default/fine") && !Contains("default/done") && !Contains("default/foreign"));
  Must(plane.Kubectl({"delete", "cronjobs.batch.volcano.sh", "nightly"}));
}

TEST_CASE_METHOD(Fixture, "preflight tries pod templates as the controllers would") {
  const auto task = [](const std::string& form) {
    return "tasks: [{name: w, replicas: 1, template: {" + form + "}}]";
  };
  const auto run = [&](const std::string& name, const std::string& form) {
    Apply(JobOf(name, task(form)));
    harness.Do(kube::PatchStatus(kube::kJobs, {"default", name}, kube::PatchType::kMerge,
                                 R"({"status": {"state": {"phase": "Running"}}})"));
  };
  run("selector", "spec: {nodeselector: {a: b}, POD}");
  run("labels", "metadata: {lables: {a: b}}, spec: {POD}");
  run("level", "nodeSelector: {a: b}, spec: {POD}");
  const std::string tolerated = Squeezed(Ok({"preflight"}));
  for (const char* job : {"selector", "labels", "level"})
    CHECK_THAT(tolerated, Contains(absl::StrCat("warning objects Job default/", job, " has had pods")));

  run("number", "spec: {containers: [{name: c, image: none, env: [{name: A, value: 8}]}]}");
  run("name", "spec: {nodeselector: {}, containers: [{name: Bad_Name, image: none}]}");
  Apply(JobOf("limit", task("spec: {containers: [{name: c, image: none, resources: {limit: {cpu: 1}}}]}")) +
        R"(
{apiVersion: batch.volcano.sh/v1alpha1, kind: CronJob, metadata: {name: typo}, spec: {schedule: "@daily", jobTemplate: {
  spec: {tasks: [{replicas: 1, template: {spec: {nodeselector: {}, containers: [{name: c, image: none}]}}}]}}}}
)");
  const Result result = Basalt({"preflight"});
  CHECK(result.code == 3);
  for (const char* title :
       {"Job default/number", "Job default/name", "Job default/limit", "a Job of CronJob default/typo"})
    CHECK_THAT(Squeezed(result.out), Contains(absl::StrCat("failure objects ", title, " could not start")));
  for (const char* words : {"env.value", "Bad_Name", "resources.limit"})
    CHECK_THAT(result.out, Contains(words));
  CHECK(harness.Do(kube::List(kube::kPods, "default")).view()["items"].Items().empty());

  const std::string reader =
      Tenant("default", "reader", "{apiGroups: [''], resources: [pods], verbs: [get]}");
  Apply(R"({apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: read-all},
      rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, list, watch]}]})");
  Must(plane.Kubectl({"create", "clusterrolebinding", "read-all", "--clusterrole=read-all",
                      "--serviceaccount=default:reader"}));
  CHECK_THAT(Basalt({"preflight", "--kubeconfig", reader}).out,
             Contains("a dry run takes the right to create pods in namespace default"));
  Must(plane.Kubectl(
      {"delete", "clusterrolebinding/read-all", "clusterrole/read-all", "cronjobs.batch.volcano.sh/typo"}));
}

TEST_CASE_METHOD(Fixture, "preflight lists the settings of Volcano's that Basalt lacks") {
  Apply(DeploymentOf("scheduler", "app: volcano-scheduler",
                     "--scheduler-name, batch, '--node-selector=pool:a', --default-queue=default, "
                     "--scheduler-conf=/conf/my.conf, --scheduler-sharding-mode=hard, --kube-api-qps=9") +
        DeploymentOf("admission", "app: volcano-admission",
                     "--admission-conf=/conf/a.conf, --tls-cert-file=/a") +
        DeploymentOf("basalt", "app.kubernetes.io/name: basalt", "run") +
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: admission, namespace: other},"
        " data: {a.conf: 'resourceGroups: [{resourceGroup: gpu}]'}}");
  const Result result = Basalt({"preflight"});
  CHECK(result.code == 3);
  for (
      const char* words :
      {R"(failure settings Deployment other/scheduler schedules the pods of "batch", and Deployment other/basalt does not)",
       "failure settings Deployment other/scheduler has --node-selector=pool:a",
       "warning settings Deployment other/scheduler has its conf in other/scheduler:my.conf",
       "warning settings Deployment other/scheduler has --scheduler-sharding-mode, which Basalt ignores",
       R"(failure settings ConfigMap other/admission has the resource group "gpu")"}) {
    CHECK_THAT(Squeezed(result.out), Contains(words));
  }
  CHECK_THAT(result.out, !Contains("default-queue") && !Contains("qps") && !Contains("tls"));

  Must(plane.Kubectl({"--namespace=other", "delete", "configmap", "admission"}));
  Apply(DeploymentOf("basalt", "app.kubernetes.io/name: basalt",
                     "run, '--scheduler-name=batch,basalt', '--node-selector=pool:a', "
                     "'--scheduler-configmap=other/scheduler:my.conf'"));
  CHECK_THAT(Ok({"preflight"}), !Contains("has its conf"));
  Must(plane.Kubectl({"--namespace=other", "delete", "deployments", "--all"}));
}

TEST_CASE_METHOD(Fixture, "hand-back writes the defaults of Volcano's webhook, and restarts no pod") {
  harness.AddNodes(1, 4);
  Start();
  Apply(
      JobOf("unnamed", "minAvailable: 1, tasks: [{replicas: 1, template: {spec: {POD}}}]") +
      JobOf("minimal",
            "plugins: {pytorch: []}, tasks: [{name: master, replicas: 1, template: {spec: {POD}}},"
            "{name: worker, replicas: 2, template: {spec: {POD}}}]") +
      JobOf("host",
            "schedulerName: basalt, volumes: [{mountPath: /scratch}],"
            "tasks: [{name: w, replicas: 1, template: {spec: {hostNetwork: true, POD}}}]") +
      JobOf("stream", "redeploy: {deleteMode: Savepoint}, tasks: [{replicas: 1, template: {spec: {POD}}}]"));
  for (const char* job : {"unnamed", "minimal", "host", "stream"}) AwaitStatus({"default", job}, "Running");
  const auto read = [&](const char* job) { return harness.Do(kube::Get(kube::kJobs, {"default", job})); };
  const auto field = [&](const char* job, const char* path) {
    return Must(plane.Kubectl({"get", "vcjob", job, absl::StrCat("--output=jsonpath=", path)}));
  };
  Await("it has its finalizer", [&] { return !field("stream", "{.metadata.finalizers}").empty(); });

  CHECK_THAT(Ok({"hand-back", "--dry-run"}), Contains("4 of 4 Jobs would be changed"));
  CHECK_FALSE(read("minimal").view()["spec"]["minAvailable"]);

  INFO("a Basalt that still runs sees the same Jobs");
  CHECK_THAT(
      Ok({"hand-back"}),
      Contains(
          "Job default/minimal: minAvailable, plugins, schedulerName, tasks.maxRetry, tasks.minAvailable"));
  Submit({.name = "later", .resources = "cpu: 0"});
  Stop();
  CHECK(journal.Count(Step::kDeleted) == 0);
  CHECK(journal.Count(Step::kCreated) == 7);
  CHECK(field("stream", "{.status.redeploy.phase}") == "Running");

  Apply(JobOf("claims",
              "volumes: [{mountPath: /d, volumeClaim: {accessModes: [ReadWriteOnce], "
              "resources: {requests: {storage: 1Gi}}}}], tasks: [{replicas: 1, template: {spec: {POD}}}]"));
  Ok({"hand-back"});
  CHECK(field("unnamed", "{.spec.tasks[0].name} {.spec.tasks[0].maxRetry} {.spec.schedulerName}") ==
        "default0 3 volcano");
  CHECK(field("minimal", "{.spec.minAvailable} {.spec.tasks[*].minAvailable} {.spec.plugins}") ==
        R"(3 1 2 {"pytorch":[],"svc":[]})");
  CHECK(
      field(
          "host",
          "{.spec.schedulerName} {.spec.volumes} {..dnsPolicy} {..emptyDir} {..volumeMounts[0].mountPath}") ==
      "volcano [] ClusterFirstWithHostNet {} /scratch");
  CHECK_FALSE(read("stream").view()["metadata"]["finalizers"]);
  const std::string claim = field("claims", "{.spec.volumes[0].volumeClaimName}");
  CHECK(harness.Do(kube::Get(kube::kClaims, {"default", claim})).view()["spec"]["accessModes"].Texts() ==
        Words{"ReadWriteOnce"});
  CHECK(Ok({"hand-back"}) == "0 of 6 Jobs changed.\n");

  INFO("no other edit of the plugins is let through");
  for (const char* plugins :
       {R"({"ssh": []})", R"({"env": []})", R"({"svc": null})", R"({"pytorch": ["--port=1"]})"}) {
    const kube::Request edit = kube::Patch(kube::kJobs, {"default", "minimal"}, kube::PatchType::kMerge,
                                           absl::StrCat(R"({"spec": {"plugins": )", plugins, "}}"));
    CHECK_THAT(harness.sandbox().client().Call(edit).status().ToString(), Contains("cannot be changed"));
  }
}

TEST_CASE_METHOD(Fixture, "hand-back warns of what Volcano would do differently all the same") {
  Apply(JobOf("staged",
              "tasks: [{name: a, replicas: 1, template: {spec: {POD}}},"
              "{name: b, replicas: 2, dependsOn: {name: [a]}, template: {spec: {POD}}}]") +
        JobOf("ray",
              "plugins: {ray: [--head=a, --headContainer=c, --entrypoint=true]},"
              "tasks: [{name: a, replicas: 1, template: {spec: {POD}}}]") +
        JobOf("stream",
              "redeploy: {}, tasks: [{name: a, replicas: 2, template: {spec: {hostNetwork: true, POD}}}]") +
        "{apiVersion: flow.volcano.sh/v1alpha1, kind: JobFlow, metadata: {name: flow},"
        " spec: {flows: [{name: a, patch: {jobSpec: {maxRetry: 9}}}]}}");
  Apply(JobOf("typo",
              "tasks: [{replicas: 1, template: {spec: {containers: [{name: c, image: none, "
              "env: [{name: SIZE, value: 8}]}]}}}]"));
  harness.Do(kube::PatchStatus(kube::kJobs, {"default", "typo"}, kube::PatchType::kMerge,
                               R"({"status": {"state": {"phase": "Terminated"}}})"));
  harness.Do(harness::CreatePod({.name = "ours", .scheduler = "basalt"}));
  harness.Do(kube::PatchStatus(
      kube::kJobs, {"default", "stream"}, kube::PatchType::kMerge,
      R"({"status": {"redeploy": {"phase": "Submitting"}, "ledger": {"succeeded": {"a": "1"}}}})"));
  const Result result = Basalt({"hand-back"});
  CHECK(result.code == 3);
  CHECK_THAT(result.out, Contains("3 of 4 Jobs changed"));
  for (const char* words :
       {"Job default/staged: Volcano's gang counts the tasks with dependsOn", "lower spec.minAvailable to 1",
        "Job default/typo: Volcano's controller cannot start while it exists",
        "Job default/ray: Volcano has no --entrypoint",
        R"(Job default/stream: the template of task "a" is left)",
        "Job default/stream: its redeploy is Submitting",
        "Job default/stream: Volcano would run 1 deleted pod again",
        R"(JobFlow default/flow: Volcano would ignore the patch of step "a")",
        R"(Pod default/ours: it waits for the scheduler "basalt")"}) {
    CHECK_THAT(result.err, Contains(words));
  }
  Must(plane.Kubectl({"delete", "jobflow", "flow"}));
}

TEST_CASE_METHOD(Fixture, "--default-queue takes the Jobs, PodGroups and pods that name no queue") {
  harness.AddNodes(1, 8);
  Apply(QueueYaml("named", "weight: 1"));
  Start({"--default-queue=team"});
  Submit({.name = "plain"});
  Submit({.name = "choosy", .spec = "queue: named,"});
  harness.Submit(harness::Gang("group", "", 2));
  harness.Do(harness::CreatePod({.name = "bare"}));
  const auto cpus = [&](const char* queue) {
    return harness.Do(kube::Get(kube::kQueues, {"", queue})).view()["status"]["allocated"]["cpu"].Text();
  };
  Await("each is charged to its queue", [&] { return cpus("team") == "4" && cpus("named") == "1"; });
  Await("the PodGroups name it", [&] {
    return Must(plane.Kubectl({"get", "podgroups", "--output=jsonpath={..spec.queue}"})) ==
           "named team team team";
  });

  harness.Do(kube::Patch(kube::kQueues, {"", "team"}, kube::PatchType::kMerge,
                         R"({"spec": {"capability": {"cpu": "4"}}})"));
  Submit({.name = "over"}, R"(\"team\")");
  CHECK_THAT(Basalt({"what-if", "-f", Write("trial.yaml", Manifest{.name = "trial"}.Yaml())}).out,
             Contains(R"("team")"));
}

TEST_CASE_METHOD(Fixture, "no flag of any subcommand takes the next argument for its empty value") {
  const auto flags_of = [&](Words command) {
    command.insert(command.begin(), "__complete");
    command.emplace_back("--");
    return Words(absl::StrSplit(Ok(command), '\n'));
  };
  int tried = 0;
  for (const Words& command : std::vector<Words>{{"run"},
                                                 {"simulate"},
                                                 {"explain"},
                                                 {"what-if"},
                                                 {"snapshot"},
                                                 {"job", "list"},
                                                 {"job", "run"},
                                                 {"job", "delete"},
                                                 {"queue", "list"},
                                                 {"conf", "check"},
                                                 {"preflight"},
                                                 {"hand-back"},
                                                 {"version"}}) {
    for (const std::string& flag : flags_of(command)) {
      if (!flag.starts_with("--") || flag == "--help") continue;
      // Nothing ever runs: either the value is refused, or one of the last two flags ends the program.
      Words empty = command;
      Words separate = command;
      empty.insert(empty.end(), {flag + "=", "--help", "--no-such-flag"});
      separate.insert(separate.end(), {flag, "", "--help", "--no-such-flag"});
      const Result result = Basalt(empty);
      CAPTURE(empty, result.err);
      if (absl::StrContains(result.err, "is not true or false")) continue;
      const Result expected = Basalt(separate);
      CHECK(std::tie(result.code, result.out, result.err) ==
            std::tie(expected.code, expected.out, expected.err));
      ++tried;
    }
  }
  CHECK(tried > 80);
  CHECK(Basalt({"job", "list", "-n=", "-l=", "--queue=", "-o", "json"}).json().view()["items"].IsArray());
}

}  // namespace basalt::cli_test
