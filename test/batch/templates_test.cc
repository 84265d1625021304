// Mistakes in pod templates, and what the plugins make of a template.
#include <catch2/catch.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "scheduler/controllers/flow/job_flow.h"
#include "test/batch_fixture/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::batch {
namespace {

using Catch::Contains;

// A task of one pod. Each part is further members, each ending in a comma.
std::string TaskWith(const std::string& container, const std::string& pod = "", const std::string& name = "w",
                     const std::string& form = "") {
  return absl::Substitute(
      "{name: $2, replicas: 1, template: {$3 spec: {$1 restartPolicy: Never, containers: [{$0 name: $2, "
      "image: none}]}}},",
      container, pod, name, form);
}

std::string Tasks(const std::string& tasks) { return "tasks: [" + tasks + "], "; }

std::string FlowKind(const char* kind, const std::string& spec) {
  return absl::Substitute(
      "{apiVersion: flow.volcano.sh/v1alpha1, kind: $0, metadata: {name: x}, spec: {$1}}\n---\n", kind, spec);
}

struct TemplateFixture : Fixture {
  // Gives the message.
  std::string AwaitReason(const kube::Resource& resource, const std::string& name, const char* reason) {
    return AwaitField(resource, name, "status.state.reason", reason)
        .view()["status"]["state"]["message"]
        .Text();
  }
};

}  // namespace

TEST_CASE_METHOD(TemplateFixture,
                 "an unknown field or a wrong type in a template makes no pod, and is named") {
  struct Case {
    std::string job, spec;
    const char* reason;
    const char* words;
  };
  const std::string typo = TaskWith("resources: {limit: {nvidia.com/gpu: 1}},");
  const Case cases[] = {
      {"limit", Tasks(typo), "FailedCreate", R"(unknown field "spec.containers[0].resources.limit")"},
      {"selector", Tasks(TaskWith("", "nodeselector: {a: b},")), "FailedCreate",
       R"(unknown field "spec.nodeselector")"},
      {"mounts", Tasks(TaskWith("volumemounts: [],")), "FailedCreate", "spec.containers[0].volumemounts"},
      {"number", Tasks(TaskWith("env: [{name: A, value: 8}],")), "FailedCreate", "env.value of type string"},
      {"second", "minAvailable: 1, " + Tasks(Task("first", 1) + typo), "FailedCreate", "a pod of task w: "},
      {"queued", "queue: absent, " + Tasks(typo), "FailedCreate", "resources.limit"},
      {"labels", Tasks(TaskWith("", "", "w", "metadata: {lables: {a: b}},")), "InvalidSpec",
       R"(unknown field "lables")"},
      {"claim", Tasks(Task("w", 1)) + R"(volumes: [{mountPath: /a, volumeClaim: {storageclassname: fast,
          accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}])",
       "PVCError", "spec.storageclassname"},
  };
  std::string manifest;
  for (const Case& each : cases) manifest += Job(each.job, each.spec);
  Apply(manifest + CronJob("yearly", "schedule: '@yearly'", Tasks(typo)) +
        CronJob("mistyped", "schedule: '@yearly'", cases[3].spec) + FlowKind("JobTemplate", Tasks(typo)) +
        FlowKind("JobFlow", "flows: [{name: x}]"));
  for (const Case& each : cases)
    CHECK_THAT(AwaitReason(kube::kJobs, each.job, each.reason), Contains(each.words));
  for (const auto& [name, words] : {std::pair("yearly", cases[0].words), {"mistyped", cases[3].words}}) {
    const Json cron = AwaitField(kube::kCronJobs, name, "status.refusal.reason", "FailedCreate");
    CHECK_THAT(cron.view()["status"]["refusal"]["message"].Text(), Contains(words));
  }
  CHECK_THAT(AwaitReason(flow::kJobFlows, "x", "FailedCreate"), Contains(cases[0].words));
  CHECK(Names(kube::kJobs, "x-").empty());
  CHECK(Names(kube::kPods).empty());

  Apply(Job("second", Tasks(Task("first", 1) + Task("w", 1))) + Job("number", Tasks(Task("w", 1))) +
        FlowKind("JobTemplate", Tasks(Task("w", 1))));
  for (const char* job : {"second", "number", "x-x"}) AwaitPhase(job, "Running");
}

TEST_CASE_METHOD(TemplateFixture,
                 "a Job that ran with an unknown field before the upgrade still gets its pods") {
  const std::string restarts = "policies: [{event: PodEvicted, action: RestartJob}], ";
  Apply(Job("old", restarts + Tasks(Task("w", 1))) + Job("new", restarts + Tasks(Task("w", 1))));
  for (const char* job : {"old", "new"}) AwaitPhase(job, "Running");
  KillBasalt();
  const std::string typo = restarts + Tasks(TaskWith("", "nodeselector: {a: b},"));
  Apply(Job("old", typo) + Job("new", typo));
  // The status as the last release wrote it.
  harness.Do(kube::PatchStatus(kube::kJobs, {"default", "old"}, kube::PatchType::kJson,
                               R"([{"op": "remove", "path": "/status/ledger/uncheckedTemplates"}])"));
  const std::string first = Uid(kube::kPods, "old-w-0");
  for (const char* pod : {"old-w-0", "new-w-0"}) harness.Do(kube::Delete(kube::kPods, {"default", pod}));
  StartBasalt();
  AwaitReplacement("old-w-0", first);
  const Json event = harness.AwaitEvent({"default", "old"}, R"(unknown field "spec.nodeselector")");
  CHECK(event.view()["reason"].Text() == "IgnoredMistake");
  CHECK_THAT(AwaitReason(kube::kJobs, "new", "FailedCreate"), Contains("spec.nodeselector"));
}

TEST_CASE_METHOD(TemplateFixture, "kubectl apply refuses negative amounts, and * beside other events") {
  const std::string star =
      "policies: [{event: '*', action: AbortJob}, {events: [PodFailed], action: RestartJob}], ";
  const std::pair<std::string, const char*> refusals[] = {
      {Tasks(TaskWith("resources: {requests: {cpu: -1}},")), "containers[0].resources.requests.cpu"},
      {Tasks(TaskWith("resources: {limits: {memory: -1Gi}},")), "containers[0].resources.limits.memory"},
      {Tasks(TaskWith("", "initContainers: [{resources: {requests: {cpu: -0.5}}}],")),
       "initContainers[0].resources"},
      {Tasks(TaskWith("", "resources: {requests: {memory: 2GB}},")),
       "template.spec.resources.requests.memory"},
      {star + Tasks(Task("w", 1)), "'*' must be the only event"},
      {Tasks(Task("w", 1, "policies: [{events: ['*', Unknown], action: AbortJob}],")),
       "'*' must be the only event"},
      {Tasks(Task("w", 1)) + R"(redeploy: {savepointPath: "/a\e[2J"})", "redeploy.savepointPath"},
  };
  for (const auto& [spec, words] : refusals) {
    CAPTURE(spec);
    // One call for the three kinds; kubectl goes on after a refusal.
    const std::string answer =
        control_plane()
            .Apply(Job("x", spec) + CronJob("x", "schedule: '@yearly'", spec) + FlowKind("JobTemplate", spec))
            .ToString();
    CHECK_THAT(answer, Contains(words));
    for (const kube::Resource& resource : {kube::kJobs, kube::kCronJobs, flow::kJobTemplates})
      CHECK(Names(resource).empty());
  }
  const std::pair<std::string, const char*> of_jobs[] = {
      {Job("x",
           Tasks(Task("w", 1)) +
               "policies: [{event: Unknown, action: AbortJob}, {events: [Unknown], action: RestartJob}]"),
       "an event may occur only once"},
      {Job("x", Tasks(Task("w", 4,
                           "minAvailable: 3, partitionPolicy: {totalPartitions: 2, partitionSize: 2, "
                           "minPartitions: 1},"))),
       "minPartitions x partitionSize"},
      {FlowKind("JobFlow", "flows: [{name: x, patch: {jobSpec: {" + refusals[0].first + "}}}]"),
       "requests.cpu"},
  };
  for (const auto& [manifest, words] : of_jobs)
    CHECK_THAT(control_plane().Apply(manifest).ToString(), Contains(words));

  // A change to a stored template would start a redeploy, so the definition must not prune one.
  const std::string form =
      R"({"spec":{"containers":[{"image":"none","name":"w","resources":{"limits":null,)"
      R"("requests":{"cpu":0.5,"memory":"1e6"}}}],"initContainers":null,"resources":null}})";
  const Json stored = harness.Do(kube::Create(kube::kJobs, "default",
                                              R"({"apiVersion": "batch.volcano.sh/v1alpha1",
      "kind": "Job", "metadata": {"name": "x"}, "spec": {"queue": "", "tasks": [{"replicas": 1, "template": )" +
                                                  form + "}]}}"));
  CHECK(stored.view()["spec"]["tasks"].Items().at(0)["template"].Dump() == form);
  AwaitPhase("x", "Running");
  Patch(kube::kJobs, "x", R"({"spec": {"queue": "default"}})");
  // Server-side apply reads the schema too.
  const std::string file =
      Must(control_plane().workspace().Write("job.yaml", Job("y0", Tasks(Task("w", 1)))));
  for (int round = 0; round < 2; ++round)
    Must(control_plane().Kubectl({"apply", "--server-side", "--filename", file}));
  CHECK(AwaitPhase("y0", "Running").view()["metadata"]["generation"].Int32() == 1);
}

TEST_CASE_METHOD(TemplateFixture,
                 "a Job that was stored before those rules gets its status, and can be edited") {
  const auto remove = [](const char* path) {
    return absl::Substitute(R"({"op": "remove", "path":
        "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/tasks/items/properties/$0"})",
                            path);
  };
  const std::string spec = Tasks(absl::StrReplaceAll(
      Task("w", 1, "policies: [{events: ['*', Unknown], action: AbortJob}],"), {{"100m", "-1"}}));
  KillBasalt();
  harness.Do(kube::Patch(kube::kDefinitions, {"", "jobs.batch.volcano.sh"}, kube::PatchType::kJson,
                         absl::Substitute("[$0, $1]", remove("template/properties"),
                                          remove("policies/x-kubernetes-validations"))));
  Await("the definition is lax", [&] { return control_plane().Apply(Job("old", spec)).ok(); });
  Must(control_plane().Kubectl({"apply", "--filename", sandbox::SourcePath("deploy/crds/jobs.yaml")}));
  const std::string file = Must(control_plane().workspace().Write("probe.yaml", Job("probe", spec)));
  Await("the definition is strict",
        [&] { return !control_plane().Kubectl({"create", "--dry-run=server", "--filename", file}).ok(); });
  StartBasalt();
  AwaitReason(kube::kJobs, "old", "InvalidSpec");
  Patch(kube::kJobs, "old", R"({"spec": {"maxRetry": 5}})");
  Apply(Job("old", Tasks(Task("w", 1))));
  AwaitPhase("old", "Running");
}

TEST_CASE_METHOD(TemplateFixture,
                 "a missing restartPolicy, a NamespaceQueue and control characters are reported") {
  const std::string endless = Tasks(absl::StrReplaceAll(Task("w", 1), {{"restartPolicy: Never,", ""}}));
  const std::string elsewhere = "queue: namespace/training, " + Tasks(Task("w", 1));
  Apply(Job("endless", endless) + CronJob("nightly", "schedule: '@yearly'", endless) +
        FlowKind("JobTemplate", endless) + FlowKind("JobFlow", "flows: [{name: x}]") +
        Job("tenant", elsewhere) + CronJob("tenants", "schedule: '@yearly'", elsewhere) +
        Job("class", R"(priorityClassName: "a\e[2J\x9b", )" + Tasks(Task("w", 1))) +
        Job("plugin", R"(plugins: {pytorch: ["--master=a\e[2J"]}, )" + Tasks(Task("w", 1))));
  for (const char* name : {"endless", "nightly", "x"}) {
    harness.AwaitEvent({"default", name}, "spec.tasks[0].template.spec.restartPolicy: is not set");
    CHECK(WarningReasons(name) == std::vector<std::string>{"NoRestartPolicy"});
  }
  AwaitPhase("endless", "Running");
  CHECK_THAT(AwaitReason(kube::kJobs, "tenant", "QueueNotOpen"), Contains("is a NamespaceQueue"));
  CHECK(Names(kube::kPods, "tenant").empty());

  CHECK_THAT(AwaitReason(kube::kJobs, "class", "FailedCreate"), Contains(R"(a\x1b[2J\u009b)"));
  for (const char* job : {"class", "plugin"}) harness.AwaitEvent({"default", job}, R"(a\x1b[2J)");
  CHECK_THAT(harness.Do(kube::List(kube::kEvents, "default")).Dump(), !Contains(R"(\u001b)"));
}

TEST_CASE_METHOD(TemplateFixture, "exitCode is that of the template's first container") {
  Apply(Job("two", R"(policies: [{exitCode: 3, action: AbortJob}, {exitCode: 7, action: TerminateJob}],
      tasks: [{name: w, replicas: 1, template: {spec: {restartPolicy: Never,
        containers: [{name: train, image: none}, {name: agent, image: none}]}}}])"));
  AwaitPhase("two", "Running");
  harness.Do(kube::PatchStatus(kube::kPods, {"default", "two-w-0"}, kube::PatchType::kMerge,
                               R"({"status": {"phase": "Failed", "containerStatuses": [
      {"name": "agent", "state": {"terminated": {"exitCode": 3}}},
      {"name": "train", "state": {"terminated": {"exitCode": 7}}}]}})"));
  AwaitPhase("two", "Terminated");
}

TEST_CASE_METHOD(TemplateFixture, "the plugins' pods are valid whatever the template has already") {
  const std::string variables = R"(env: [{name: PLAIN, value: a},
      {name: CPUS, valueFrom: {resourceFieldRef: {containerName: head, resource: limits.cpu}}}],)";
  Apply(Job("ray", "plugins: {ray: [--entrypoint=true]}, " + Tasks(TaskWith(variables, "", "head"))) +
        Job("torch", "plugins: {pytorch: [--wait-master-enabled], hcclrank: []}, " +
                         Tasks(Task("master", 1) +
                               TaskWith("", "initContainers: [{name: wait-for-master, image: own}],",
                                        "worker", "metadata: {annotations: {hccl/rankIndex: '7'}},"))));
  const Json submitter = AwaitField(kube::kPods, "ray-submitter-0", "status.phase", "Running");
  const std::vector<JsonView> env = submitter.view()["spec"]["containers"].Items().at(0)["env"].Items();
  CHECK(env.at(0)["value"].Text() == "a");
  CHECK(env.at(1)["valueFrom"]["resourceFieldRef"]["resource"].Text() == "limits.cpu");
  CHECK_FALSE(env.at(1)["valueFrom"]["resourceFieldRef"]["containerName"]);

  const Json worker = AwaitField(kube::kPods, "torch-worker-0", "status.phase", "Running");
  CHECK(worker.view()["spec"]["initContainers"].Items().size() == 1);
  CHECK(worker.view()["metadata"]["annotations"]["hccl/rankIndex"].Text() == "7");
}

TEST_CASE_METHOD(TemplateFixture, "the plugins' containers are admitted where the template is") {
  const std::string rules = R"(
---
{apiVersion: v1, kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: strict}, spec: {limits: [{type: Container,
  min: {cpu: 500m}, default: {cpu: 2}, max: {memory: 512Mi}}]}}
---
)";
  Apply(rules);
  Await("the namespace has its account", [&] {
    return control_plane().Kubectl({"get", "serviceaccount/default", "--namespace=strict"}).ok();
  });
  const auto task = [](const char* name) {
    return TaskWith(
        R"(resources: {limits: {cpu: 600m, memory: 100Mi}}, ports: [{name: pytorchjob-port, containerPort: 1},
        {name: gcs, containerPort: 2}], securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true,
        capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}},)",
        "", name);
  };
  const std::string file = Must(control_plane().workspace().Write(
      "strict.yaml", Job("ray", "plugins: {ray: [--entrypoint=true]}, " + Tasks(task("head"))) +
                         Job("torch", "plugins: {pytorch: [--wait-master-enabled]}, " +
                                          Tasks(task("master") + task("worker")))));
  Must(control_plane().Kubectl({"apply", "--namespace=strict", "--filename", file}));
  const auto resources = [&](const char* pod, const char* list) {
    const kube::Request get = kube::Get(kube::kPods, {"strict", pod});
    Await("the pod is admitted", [&] { return harness.sandbox().client().Call(get).ok(); });
    return harness.Do(get).view()["spec"][list].Items().at(0)["resources"].Dump();
  };
  CHECK(resources("ray-submitter-0", "containers") ==
        R"({"limits":{"cpu":"1","memory":"512Mi"},"requests":{"cpu":"500m","memory":"200Mi"}})");
  CHECK(resources("torch-worker-0", "initContainers") == resources("torch-worker-0", "containers"));

  INFO("a submitter that no size gets admitted keeps the head from starting");
  Apply(
      R"({apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: strict}, spec: {hard: {limits.cpu: 900m}}})");
  Await("the quota counts", [&] {
    return absl::StrContains(Must(control_plane().Kubectl({"get", "quota/q", "--namespace=strict",
                                                           "--output=jsonpath={.status.used}"})),
                             "limits.cpu");
  });
  const std::string denied = Must(control_plane().workspace().Write(
      "denied.yaml", Job("denied", "plugins: {ray: [--entrypoint=true]}, " + Tasks(task("head")))));
  Must(control_plane().Kubectl({"apply", "--namespace=strict", "--filename", denied}));
  harness.AwaitEvent({"strict", "denied"}, "cannot create a pod of task submitter");
  Must(control_plane().Kubectl({"delete", "vcjob,podgroups,pods", "--all", "--namespace=strict", "--force"}));
}

TEST_CASE_METHOD(TemplateFixture, "a typo is named when it is edited in, and in a CronJob's claim") {
  const std::string claim =
      Tasks(Task("w", 1)) + R"(volumes: [{mountPath: /a, volumeClaim: {storageclassname: a,
        accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}])";
  Apply(Job("edited", Tasks(Task("w", 1))) + CronJob("claims", "schedule: '@yearly'", claim));
  const Json cron = AwaitField(kube::kCronJobs, "claims", "status.refusal.reason", "FailedCreate");
  CHECK_THAT(cron.view()["status"]["refusal"]["message"].Text(),
             Contains("volumes[0].volumeClaim") && Contains("spec.storageclassname"));
  AwaitPhase("edited", "Running");
  Apply(Job("edited", Tasks(TaskWith("", "nodeselector: {a: b},"))));
  CHECK(harness.AwaitEvent({"default", "edited"}, "spec.nodeselector").view()["reason"].Text() ==
        "TemplateRefused");
}

}  // namespace basalt::batch
