// deploy/chart, and the manifest that is made from it.
#include <catch2/catch.hpp>
#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"
#include "scheduler/kube/access.h"
#include "test/harness/harness.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::harness {
namespace {

using Catch::Contains;
using Flags = std::vector<std::string>;

constexpr absl::Duration kPatience = absl::Minutes(2);

std::string Source(const char* path) { return Must(ReadSmallFile(sandbox::SourcePath(path))); }

struct ToolFixture {
  absl::StatusOr<std::string> Render(Flags flags) const {
    flags.insert(flags.begin(),
                 {FindTool(*files, "helm"), "template", "basalt", sandbox::SourcePath("deploy/chart")});
    return files->Run(std::move(flags), kPatience);
  }

  const std::unique_ptr<sandbox::Workspace> files = Must(sandbox::Workspace::Create());
};

struct ChartFixture {
  // The definitions are the chart's to install.
  static Harness& SharedHarness() {
    static Harness harness(
        {.install_crds = false,
         .api_server_flags = {"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"}});
    return harness;
  }

  // Runs Basalt as the Deployment would: with its arguments, and its account's token.
  void Deploy(const Flags& values) {
    harness.InstallChart(values);
    harness.Clear();
    harness.AddNodes(1, 4);
    Flags arguments = {"--workload-address=127.0.0.1:0"};
    const Json pod = PodTemplate();
    for (const JsonView argument : pod.view()["spec"]["containers"].Items().at(0)["args"].Items()) {
      const std::string text = argument.Text();
      if (text != "run" && !absl::StartsWith(text, "--workload-address=")) arguments.push_back(text);
    }
    harness.StartBasalt(arguments);
  }

  void CheckNothingWasForbidden() {
    CHECK(harness.StopBasalt(SIGTERM) == 0);
    CHECK_THAT(harness.BasaltLog(), !Contains("forbidden"));
  }

  Json PodTemplate() {
    const Json deployment =
        harness.Do({.target = "/apis/apps/v1/namespaces/volcano-system/deployments/basalt"});
    return Json(deployment.view()["spec"]["template"]);
  }

  bool May(const char* verb, const char* resource, const std::string& subresource = "") {
    return harness.sandbox()
        .control_plane()
        .Kubectl({"auth", "can-i", verb, resource, "--subresource=" + subresource,
                  "--as=system:serviceaccount:volcano-system:basalt"})
        .ok();
  }

  Harness& harness = SharedHarness();
};

}  // namespace

TEST_CASE_METHOD(ToolFixture, "the plain manifest is the chart with its default values") {
  FindTool(*files, "helm");
  INFO("run `make manifest`");
  CHECK(Must(files->RunAloud({sandbox::SourcePath("scripts/render-manifest.sh")}, kPatience)) ==
        Source("deploy/basalt.yaml"));
  CHECK_THAT(Source("deploy/chart/Chart.yaml"), Contains("\nappVersion: " BASALT_VERSION "\n"));
}

TEST_CASE_METHOD(ToolFixture, "the chart refuses a value that it does not know, and keeps text as text") {
  CHECK_THAT(Render({"--set=dryrun=true"}).status().ToString(), Contains("dryrun"));
  CHECK_THAT(Render({"--set=controllers={jobs}"}).status().ToString(), Contains("controllers"));
  CHECK_THAT(
      Must(Render({R"(--set-json=extraArgs=["a: #b\nc"])",
                   "--set=monitoring.alerts=true,monitoring.serviceMonitor=true"})),
      Contains(R"(- "a: #b\nc")") && Contains("{{ $labels.code }}") && Contains("kind: ServiceMonitor"));
}

TEST_CASE_METHOD(ToolFixture, "without a cluster, the chart renders the definitions unless it is a dry run") {
  CHECK_THAT(Must(Render({})), Contains("name: cronjobs.batch.volcano.sh") && !Contains("helm.sh/hook"));
  CHECK_THAT(Must(Render({"--include-crds", "--set=dryRun=true,aggregateRoles=true"})),
             !Contains("kind: CustomResourceDefinition") && !Contains("aggregate-to"));
}

TEST_CASE_METHOD(ToolFixture, "the chart registers no APIService that nothing would serve") {
  CHECK_THAT(Must(Render({})), Contains("kind: APIService"));
  for (const char* value : {"replicas=0", "dryRun=true", "apiService=false"})
    CHECK_THAT(Must(Render({"--set", value})), !Contains("kind: APIService") && !Contains("9443"));
}

TEST_CASE_METHOD(ToolFixture, "the alerts pass promtool's checks, and fire when they should") {
  const std::string promtool = FindTool(*files, "promtool");
  CHECK_NOTHROW(Must(files->Run(
      {promtool, "check", "rules", sandbox::SourcePath("deploy/chart/monitoring/alerts.yaml")}, kPatience)));
  CHECK_NOTHROW(Must(files->Run(
      {promtool, "test", "rules", sandbox::SourcePath("test/install/alerts_test.yaml")}, kPatience)));
}

TEST_CASE_METHOD(ToolFixture, "every query of the dashboard is valid PromQL") {
  const Json dashboard = Json::Parse(Source("deploy/chart/monitoring/dashboard.json"));
  Json rules = Json::Array();
  for (const JsonView panel : dashboard.view()["panels"].Items()) {
    for (const JsonView target : panel["targets"].Items()) {
      const std::string query =
          absl::StrReplaceAll(target["expr"].Text(), {{"$__rate_interval", "5m"}, {"$__range", "6h"}});
      rules.Append(
          Json::Object({{"alert", "Panel" + panel["id"].Text() + target["refId"].Text()}, {"expr", query}}));
    }
  }
  REQUIRE(rules.view().Items().size() > 20);
  const Json file =
      Json::Object({{"groups", Json::Array({Json::Object({{"name", "panels"}, {"rules", rules}})})}});
  Must(files->Run({FindTool(*files, "promtool"), "check", "rules", Must(files->Write("rules", file.Dump()))},
                  kPatience));
}

TEST_CASE_METHOD(ChartFixture, "installed whole, with a conf of its own, Basalt runs a Job") {
  Deploy(
      {"--set-file=conf.text=" + sandbox::SourcePath("conf/cooldown.conf").string(), "--set=logFormat=json"});
  harness.Do(CreateJob(Gang("train", "", 3)));
  harness.journal().Await(Step::kRunning, "train", 3);
  CheckNothingWasForbidden();
  CHECK_THAT(harness.BasaltLog(),
             Contains(R"("level":"info","message":"using ConfigMap volcano-system/basalt-conf"})"));
}

TEST_CASE_METHOD(ChartFixture, "as a scheduler only, Basalt binds a gang and can read no Secret") {
  Deploy({"--set-json=controllers=[]"});
  harness.Submit(Gang("train", "", 3));
  harness.journal().Await(Step::kRunning, "train", 3);
  CheckNothingWasForbidden();
  CHECK(May("delete", "pods"));
  CHECK_FALSE(May("get", "secrets"));
  CHECK_FALSE(May("create", "pods"));
}

TEST_CASE_METHOD(ChartFixture,
                 "with the flow controller alone, Basalt may create a step's Job for its owner") {
  Deploy({"--set=controllers={flow}"});
  sandbox::ControlPlane& plane = harness.sandbox().control_plane();
  const std::string example = sandbox::SourcePath("deploy/examples/jobflow.yaml");
  Must(plane.Kubectl({"apply", "--filename", example}));
  Await("the template lists the Job", [&] {
    return absl::StrContains(Must(plane.Kubectl({"get", "jt", "prepare", "--output=json"})),
                             "experiment-prepare");
  });
  CheckNothingWasForbidden();
  CHECK_FALSE(May("create", "pods"));
  Must(plane.Kubectl({"delete", "jf/experiment", "vcjob/experiment-prepare"}));
}

TEST_CASE_METHOD(ChartFixture, "the job and the cron controller may each name the other's kind as an owner") {
  sandbox::ControlPlane& plane = harness.sandbox().control_plane();
  const auto cron = [](const char* name, const char* container) {
    return absl::Substitute(R"(---
{apiVersion: batch.volcano.sh/v1alpha1, kind: CronJob, metadata: {name: $0}, spec: {schedule: "@every 1s",
 concurrencyPolicy: Forbid, jobTemplate: {spec: {
   volumes: [{mountPath: /data, volumeClaimName: common,
              volumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
   tasks: [{replicas: 1, template: {spec: {restartPolicy: Never, containers: [{name: $1, image: none}]}}}]}}}})",
                            name, container);
  };
  const auto await_words = [&](const Flags& command, const char* words) {
    Await(words, [&] { return absl::StrContains(plane.Kubectl(command).value_or(""), words); });
  };
  Deploy({"--set=controllers={cron}"});
  Must(plane.Apply(cron("good", "c") + "\n" + cron("bad", "Not_A_Name")));
  await_words({"get", "cronjobs.batch.volcano.sh", "bad", "--output=jsonpath={.status.refusal}"},
              "Not_A_Name");
  await_words({"get", "vcjob"}, "good-");
  CheckNothingWasForbidden();
  CHECK(May("update", "jobs.batch.volcano.sh", "finalizers"));

  Deploy({"--set=controllers={job}"});
  await_words({"get", "pvc", "common", "--output=jsonpath={.metadata.ownerReferences}"}, "CronJob");
  CheckNothingWasForbidden();
  Must(plane.Kubectl({"delete", "cronjobs.batch.volcano.sh,vcjob,pvc", "--all", "--wait=false"}));
}

TEST_CASE_METHOD(
    ChartFixture,
    "an editor may write jobs of every kind, a viewer may read them, and neither changes a Queue") {
  harness.InstallChart({"--set=aggregateRoles=true"});
  sandbox::ControlPlane& plane = harness.sandbox().control_plane();
  const auto may = [&](const char* user, const char* verb, const std::string& resource) {
    const size_t dot = resource.find('.');
    return Must(kube::IsAllowed(harness.sandbox().client(), Json::Object({{"username", user}}).view(),
                                {verb, resource.substr(dot + 1), resource.substr(0, dot), {"default", ""}}));
  };
  for (const std::string role : {"editor", "viewer"})
    Must(plane.Kubectl(
        {"create", "clusterrolebinding", role, "--clusterrole=basalt-" + role, "--user=" + role}));
  Await("the bindings count", [&] { return may("viewer", "watch", "queues.scheduling.volcano.sh"); });
  for (const char* resource :
       {"jobs.batch.volcano.sh", "cronjobs.batch.volcano.sh", "jobflows.flow.volcano.sh",
        "jobtemplates.flow.volcano.sh", "podgroups.scheduling.volcano.sh", "commands.bus.volcano.sh"}) {
    CAPTURE(resource);
    for (const char* verb : {"create", "patch", "delete"}) {
      CHECK(may("editor", verb, resource));
      CHECK_FALSE(may("viewer", verb, resource));
    }
    CHECK((may("viewer", "watch", resource) && may("editor", "watch", resource)));
  }
  CHECK_FALSE(may("editor", "update", "queues.scheduling.volcano.sh"));
  CHECK_THAT(
      Must(plane.Kubectl({"get", "clusterroles", "--selector=rbac.authorization.k8s.io/aggregate-to-view"})),
      Contains("basalt-viewer") && !Contains("basalt-editor"));
}

TEST_CASE_METHOD(ChartFixture, "in a dry run, Basalt decides with no right to write") {
  Deploy({"--set=dryRun=true"});
  harness.Submit(Gang("train", "", 3));
  Await("it has decided",
        [&] { return absl::StrContains(harness.BasaltLog(), "would bind default/train-worker-2"); });
  CheckNothingWasForbidden();
  CHECK_FALSE(May("delete", "pods"));
}

TEST_CASE_METHOD(ChartFixture, "the chart's pods meet the restricted security standard") {
  harness.InstallChart({"--set=workloadRoute.tlsSecret=a,grpc.tlsSecret=b,monitoring.dashboard=true"});
  harness.Do(kube::Create(kube::kNamespaces, "", R"({"metadata": {"name": "strict",
      "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})"));
  Json pod = PodTemplate();
  pod.Set("metadata", Json::Object({{"name", "basalt"}}));
  const Json stored = harness.Do(kube::Create(kube::kPods, "strict", pod.Dump()));
  const JsonView container = stored.view()["spec"]["containers"].Items().at(0);
  CHECK(container["securityContext"]["readOnlyRootFilesystem"].Bool() == true);
  CHECK_THAT(container["args"].Dump(), Contains("--grpc-tls-key=/etc/basalt/grpc/tls.key"));
  CHECK(container["volumeMounts"].Items().at(0)["mountPath"].Text() == "/etc/basalt/grpc");
}

}  // namespace basalt::harness
