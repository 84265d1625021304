// JobFlows and JobTemplates.

#include <algorithm>
#include <catch2/catch.hpp>
#include <map>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "scheduler/controllers/flow/job_flow.h"
#include "test/batch_fixture/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::batch {
namespace {

using Catch::Contains;
using flow::kJobFlows;
using flow::kJobTemplates;
using Texts = std::vector<std::string>;

constexpr const char* kDiamond = R"(flows: [{name: a}, {name: b, dependsOn: {targets: [a]}},
  {name: c, dependsOn: {targets: [a]}}, {name: d, dependsOn: {targets: [b, c]}}])";

std::string FlowObject(const char* kind, const std::string& name, const std::string& spec) {
  return absl::Substitute(
      "apiVersion: flow.volcano.sh/v1alpha1\nkind: $0\nmetadata: {name: $1}\nspec: {$2}\n---\n", kind, name,
      spec);
}

std::string Flow(const std::string& name, const std::string& spec) {
  return FlowObject("JobFlow", name, spec);
}

// Each has one pod, <job>-w-0. `more` is further members of the spec, each ending in a comma.
std::string Templates(const Texts& names, const std::string& more = "") {
  std::string yaml;
  for (const std::string& name : names)
    yaml += FlowObject("JobTemplate", name, more + "tasks: [" + Task("w", 1) + "]");
  return yaml;
}

// Every field of a schema with its type and its choices, as in `.tasks[].name string null`.
void ListFields(JsonView schema, const std::string& path, Texts& fields) {
  fields.push_back(absl::StrCat(path, " ", schema["type"].Text(), " ", Json(schema["enum"]).Dump()));
  if (schema["items"]) ListFields(schema["items"], path + "[]", fields);
  for (const auto& [name, field] : schema["properties"].Members())
    ListFields(field, absl::StrCat(path, ".", name), fields);
}

struct FlowFixture : Fixture {
  Json AwaitFlow(const std::string& name, const char* phase) {
    return Json(AwaitField(kJobFlows, name, "status.state.phase", phase).view()["status"]);
  }

  // Gives the message.
  std::string AwaitReason(const std::string& name, const char* reason) {
    return AwaitField(kJobFlows, name, "status.state.reason", reason)
        .view()["status"]["state"]["message"]
        .Text();
  }

  // Waits until the flow knows that the Job runs.
  void AwaitStep(const std::string& name, const std::string& step) {
    AwaitField(kJobFlows, name, absl::StrCat("status.conditions.", name, "-", step, ".phase"), "Running");
  }

  void Finish(const std::string& name, const std::string& step, int code = 0) {
    AwaitStep(name, step);
    Exit(absl::StrCat(name, "-", step, "-w-0"), code);
  }

  void AwaitLog(const char* words) {
    Await(words, [&] { return harness.BasaltLog().find(words) != std::string::npos; });
  }

  void AwaitJobsOf(const std::string& job_template, const Texts& jobs) {
    Await("the template lists its Jobs", [&] {
      return Read(kJobTemplates, job_template).view()["status"]["jobDependsOnList"].Texts() == jobs;
    });
  }

  void RestoreDefinitions() {
    const std::string file = sandbox::SourcePath("deploy/crds/jobflows.yaml");
    Must(control_plane().Kubectl({"apply", "--filename", file}));
    Await("the definitions are served", [&] {
      return control_plane().Apply(Templates({"a"})).ok() &&
             harness.sandbox().client().Call(kube::List(kJobFlows)).ok();
    });
  }
};

// Counts the Jobs that are created, also those that are gone at once.
class JobCounter {
 public:
  explicit JobCounter(kube::Client& client)
      : watcher_(client, {.resource = kube::kJobs}, {.on_object = [this](const kube::WireObject& job) {
                   const std::lock_guard lock(mutex_);
                   names_[job.uid] = job.key.name;
                 }}) {}

  Texts Sorted() {
    const std::lock_guard lock(mutex_);
    Texts names;
    for (const auto& [uid, name] : names_) names.push_back(name);
    std::ranges::sort(names);
    return names;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> names_;  // By UID.
  kube::Watcher watcher_;
};

TEST_CASE_METHOD(FlowFixture, "the example JobFlow, a diamond, succeeds") {
  Must(control_plane().Kubectl({"apply", "--filename", sandbox::SourcePath("deploy/examples/jobflow.yaml")}));
  AwaitStep("experiment", "prepare");
  CHECK(Names(kube::kJobs) == Texts{"experiment-prepare"});
  Exit("experiment-prepare-main-0", 0);
  AwaitStep("experiment", "train");
  AwaitStep("experiment", "baseline");
  const Json pod = Read(kube::kPods, "experiment-train-main-1");
  const JsonView container = pod.view()["spec"]["containers"].Items().at(0);
  CHECK(container["image"].Text() == "busybox:1.36");
  CHECK(container["env"].Items().at(0)["name"].Text() == "EPOCHS");

  Exit("experiment-baseline-main-0", 0);
  AwaitField(kJobFlows, "experiment", "status.conditions.experiment-baseline.phase", "Completed");
  CHECK(Names(kube::kJobs, "experiment-compare").empty());
  for (const char* name : {"experiment-train-main-0", "experiment-train-main-1"}) Exit(name, 0);
  AwaitStep("experiment", "compare");
  Exit("experiment-compare-main-0", 0);
  const Json status = AwaitFlow("experiment", "Succeed");
  CHECK(status.view()["completedJobs"].Texts() == Names(kube::kJobs));
  CHECK(status.view()["conditions"]["experiment-train"]["taskStatusCount"]["main"]["phase"]["Succeeded"]
            .Int32() == 2);
  CHECK(status.view()["jobStatusList"].Items().at(0)["endTimestamp"]);
  AwaitJobsOf("train", {"experiment-train"});

  Patch(kJobFlows, "experiment", R"({"spec": {"jobRetainPolicy": "delete"}})");
  Await("the Jobs are deleted", [&] { return Names(kube::kJobs).empty(); });
  AwaitJobsOf("train", {});
  CHECK(AwaitFlow("experiment", "Succeed").Dump() == status.Dump());
  CHECK(WarningReasons("experiment").empty());
  CHECK_THAT(harness.BasaltLog(), !Contains("forbidden"));
}

TEST_CASE_METHOD(FlowFixture, "a JobFlow fails with one of its steps, and follows the other to its end") {
  Apply(Templates({"a", "b", "c", "d"}) + Flow("f", std::string("jobRetainPolicy: delete, ") + kDiamond));
  Finish("f", "a");
  Finish("f", "b", 1);
  CHECK(AwaitReason("f", "JobFailed") == R"(Job "f-b" is Failed)");
  Finish("f", "c");
  AwaitField(kJobFlows, "f", "status.conditions.f-c.phase", "Completed");
  const Json status = AwaitFlow("f", "Failed");
  CHECK(status.view()["failedJobs"].Texts() == Texts{"f-b"});
  CHECK(status.view()["completedJobs"].Texts() == Texts{"f-a", "f-c"});
  harness.AwaitEvent({"default", "f"}, "is Failed");
  CHECK(WarningReasons("f") == Texts{"JobFailed"});
  CHECK(Names(kube::kJobs) == Texts{"f-a", "f-b", "f-c"});
}

TEST_CASE_METHOD(FlowFixture,
                 "each step of a JobFlow runs once, through kill -9 between steps and a TTL of zero") {
  JobCounter created(harness.sandbox().client());
  Apply(Templates({"a", "b", "c", "d"}, "ttlSecondsAfterFinished: 0, ") + Flow("f", kDiamond));

  // The step ends while no Basalt runs.
  AwaitStep("f", "a");
  KillBasalt();
  Exit("f-a-w-0", 0);
  journal.Await(Step::kEnded, "f-a");
  StartBasalt();
  AwaitGone(kube::kJobs, "f-a");

  // Basalt dies after a Job has completed and before the flow's status says so.
  AwaitStep("f", "b");
  AwaitStep("f", "c");
  const std::string freeze = R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen-flows}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [flow.volcano.sh], apiVersions: ['*'], operations: [UPDATE], resources: [jobflows/status]}]
  validations: [{expression: 'false', message: frozen}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen-flows}
spec: {policyName: frozen-flows, validationActions: [Deny]}
)";
  Apply(freeze);
  const kube::Request touch = kube::PatchStatus(kJobFlows, {"default", "f"}, kube::PatchType::kMerge, "{}");
  Await("the status is frozen", [&] { return !harness.sandbox().client().Call(touch).ok(); });
  Exit("f-b-w-0", 0);
  AwaitPhase("f-b", "Completed");
  AwaitLog("frozen");
  KillBasalt();
  StartBasalt();
  Exit("f-c-w-0", 0);
  AwaitPhase("f-c", "Completed");
  CHECK(Names(kube::kJobs) == Texts{"f-b", "f-c"});
  KillBasalt();
  Must(control_plane().Kubectl(
      {"delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", "frozen-flows"}));
  StartBasalt();

  // And once the Jobs of the earlier steps are gone.
  Await("only the last Job is left", [&] { return Names(kube::kJobs) == Texts{"f-d"}; });
  KillBasalt();
  StartBasalt();
  Finish("f", "d");
  const Texts all = {"f-a", "f-b", "f-c", "f-d"};
  CHECK(AwaitFlow("f", "Succeed").view()["completedJobs"].Texts() == all);
  AwaitGone(kube::kJobs, "f-d");
  CHECK(created.Sorted() == all);
}

TEST_CASE_METHOD(FlowFixture, "kubectl apply refuses a JobFlow's mistakes, and its status names the rest") {
  const std::pair<std::string, const char*> refused[] = {
      {Flow("f", ""), "spec.flows must have a step"},
      {Flow("f", "flows: [{name: a}, {name: a}]"), "may occur only once"},
      {Flow("f", "flows: [{name: a, dependsOn: {targets: [b]}}]"), "must name steps of this JobFlow"},
      {Flow("f", "flows: [{name: a, dependsOn: {targets: [a]}}]"), "cannot depend on itself"},
      {Flow(std::string(62, 'f'), "flows: [{name: a}]"), "at most 63 characters"},
      {Flow("f", "flows: [{name: a, patch: {jobSpec: {tasks: [{replicas: -1}]}}}]"),
       "jobSpec.tasks[0].replicas"},
      {Templates({"a"}, "policies: [{event: Nothing, action: AbortJob}], "), "spec.policies[0].event"}};
  for (const auto& [yaml, words] : refused)
    CHECK_THAT(control_plane().Apply(yaml).ToString(), Contains(words));

  Apply(Templates({"a", "b"}) + Templates({"rooted"}, "queue: root, ") +
        Job("taken-a", "queue: none, tasks: [" + Task("w", 1) + "]") +
        Flow("cycle", "flows: [{name: a, dependsOn: {targets: [b]}}, {name: b, dependsOn: {targets: [a]}}]") +
        Flow("missing", "flows: [{name: late}, {name: a}]") + Flow("invalid", "flows: [{name: rooted}]") +
        Flow("taken", "flows: [{name: a}]"));
  CHECK_THAT(AwaitReason("cycle", "InvalidSpec"), Contains(R"(cycle: "a" -> "b" -> "a")"));
  CHECK_THAT(AwaitReason("missing", "TemplateNotFound"), Contains(R"(step "late")"));
  CHECK_THAT(AwaitReason("invalid", "FailedCreate"), Contains("spec.queue"));
  CHECK_THAT(AwaitReason("taken", "ForeignJob"), Contains("taken-a"));
  AwaitStep("missing", "a");
  harness.AwaitEvent({"default", "cycle"}, "forms a cycle");
  CHECK(WarningReasons("cycle") == Texts{"InvalidSpec"});

  Apply(Templates({"late"}) + Templates({"rooted"}) + Flow("cycle", "flows: [{name: a}]"));
  harness.Do(kube::Delete(kube::kJobs, {"default", "taken-a"}));
  for (const auto& [name, step] :
       {std::pair("cycle", "a"), {"missing", "late"}, {"invalid", "rooted"}, {"taken", "a"}}) {
    AwaitStep(name, step);
    CHECK_FALSE(AwaitFlow(name, "Running").view()["state"]["reason"]);
  }
  harness.Do(kube::Delete(kube::kJobs, {"default", "cycle-a"}));
  AwaitReason("cycle", "JobDeleted");
}

TEST_CASE_METHOD(FlowFixture, "a JobTemplate has the fields of a Job, and a JobFlow may have 200 steps") {
  const auto fields_of = [&](const char* definition) {
    const Json object = harness.Do(kube::Get(kube::kDefinitions, {"", definition}));
    Texts fields;
    ListFields(
        object.view()["spec"]["versions"].Items().at(0)["schema"]["openAPIV3Schema"]["properties"]["spec"],
        "", fields);
    return fields;
  };
  CHECK(fields_of("jobtemplates.flow.volcano.sh") == fields_of("jobs.batch.volcano.sh"));

  // The definition's rules must stay within the API server's limit on their cost.
  std::string steps = "{name: first}";
  std::string all = "first";
  for (int step = 0; step < 198; ++step) {
    absl::StrAppend(&steps, ", {name: a-step-with-a-long-name-", step, ", dependsOn: {targets: [first]}}");
    absl::StrAppend(&all, ", a-step-with-a-long-name-", step);
  }
  Apply(Flow("wide", absl::StrCat("flows: [", steps, ", {name: last, dependsOn: {targets: [", all, "]}}]")));
  AwaitFlow("wide", "Pending");
}

TEST_CASE_METHOD(FlowFixture, "a JobFlow that Volcano began is carried on") {
  KillBasalt();
  // Volcano's definition takes a target that is no step.
  harness.Do(kube::Patch(kube::kDefinitions, {"", "jobflows.flow.volcano.sh"}, kube::PatchType::kJson,
                         R"([{"op": "remove",
    "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/flows/x-kubernetes-validations"}])"));
  Await("the definition is lax", [&] {
    return control_plane().Apply(Flow("broken", "flows: [{name: a, dependsOn: {targets: [x]}}]")).ok();
  });
  RestoreDefinitions();
  Apply(Templates({"b", "c", "d"}) + Flow("f", kDiamond));
  // The first step's Job has gone, and the second's is not in the status yet.
  harness.Do(kube::PatchStatus(kJobFlows, {"default", "f"}, kube::PatchType::kMerge, R"({"status": {
    "state": {"phase": "Running"}, "jobStatusList": [{"name": "f-a", "state": "Completed",
    "startTimestamp": "2026-01-01T00:00:00Z", "endTimestamp": "2026-01-01T00:00:09Z",
    "runningHistories": [{"state": "Completed", "startTimestamp": "2026-01-01T00:00:09Z"}]}]}})"));
  Apply(absl::Substitute(R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: f-b
  labels: {volcano.sh/createdByJobFlow: default.f, volcano.sh/createdByJobTemplate: default.b}
  ownerReferences: [{apiVersion: flow.volcano.sh/v1alpha1, kind: JobFlow, name: f, uid: $0, controller: true}]
spec: {tasks: [$1]}
)",
                         Uid(kJobFlows, "f"), Task("w", 1)));
  const std::string uid = Uid(kube::kJobs, "f-b");
  StartBasalt();

  for (const char* step : {"b", "c", "d"}) Finish("f", step);
  CHECK(AwaitFlow("f", "Succeed").view()["completedJobs"].Texts().size() == 4);
  CHECK(Names(kube::kJobs) == Texts{"f-b", "f-c", "f-d"});
  CHECK(Uid(kube::kJobs, "f-b") == uid);
  CHECK_THAT(AwaitReason("broken", "InvalidSpec"), Contains(R"(there is no step "x")"));
  // Volcano finds a flow's Jobs by this label, and would never remove a finalizer.
  const Json job = Read(kube::kJobs, "f-d");
  CHECK(job.view()["metadata"]["labels"]["volcano.sh/createdByJobFlow"].Text() == "default.f");
  CHECK_FALSE(job.view()["metadata"]["finalizers"]);
}

TEST_CASE_METHOD(FlowFixture,
                 "Jobs run without the rights or the definitions of JobFlows, and the log says so") {
  Apply(Templates({"a", "b"}, "ttlSecondsAfterFinished: 0, ") + Flow("f", "flows: [{name: a}]"));
  AwaitStep("f", "a");
  KillBasalt();
  Json role = harness.Do({.target = "/apis/rbac.authorization.k8s.io/v1/clusterroles/basalt"});
  Json rules = Json::Array();
  for (const JsonView rule : role.view()["rules"].Items()) {
    if (rule["apiGroups"].Texts() != Texts{"flow.volcano.sh"}) rules.Append(Json(rule));
  }
  Must(control_plane().Kubectl(
      {"patch", "clusterrole", "basalt", "--patch", Json::Object({{"rules", rules}}).Dump()}));
  StartBasalt();
  AwaitLog("JobFlow objects are not served: a right is missing");
  Exit("f-a-w-0", 0);
  AwaitGone(kube::kJobs, "f-a");

  KillBasalt();
  harness.InstallPermissions();
  Must(control_plane().Kubectl({"delete", "--filename", sandbox::SourcePath("deploy/crds/jobflows.yaml")}));
  StartBasalt();
  AwaitLog("JobFlow objects are not served: their definition is missing");
  Apply(Job("plain", "tasks: [" + Task("w", 1) + "]"));
  AwaitPhase("plain", "Running");

  RestoreDefinitions();
  Apply(Flow("late", "flows: [{name: a}]"));
  AwaitStep("late", "a");
}

}  // namespace
}  // namespace basalt::batch
