// The commands of docs/start/migrate-from-volcano.md as they are written, beside a fake Volcano: its
// definitions, Deployments and webhooks, with no program behind them.
#include <catch2/catch.hpp>
#include <csignal>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"
#include "test/harness/harness.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::harness {
namespace {

constexpr absl::string_view kLooseDefinition = R"(---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: $1.$0.volcano.sh}, spec: {
 group: $0.volcano.sh, scope: $4, names: {plural: $1, kind: $2}, versions: [{name: $3, served: true, storage: true,
 schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
)";
constexpr absl::string_view kIdleDeployment = R"(---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: $0, namespace: volcano-system, labels: {app: $1}}, spec: {
 selector: {matchLabels: {app: $1}}, template: {metadata: {labels: {app: $1}},
 spec: {containers: [{name: $0, image: volcano}]}}}}
)";
constexpr absl::string_view kIdleWebhook = R"(---
{apiVersion: admissionregistration.k8s.io/v1, kind: $0WebhookConfiguration, metadata: {name: volcano-admission-jobs},
 webhooks: [{name: job.volcano.sh, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Ignore,
   clientConfig: {service: {namespace: volcano-system, name: volcano-admission-service}}}]}
)";

class Migration {
 protected:
  Migration() {
    std::string volcano =
        absl::Substitute(kLooseDefinition, "batch", "jobs", "Job", "v1alpha1", "Namespaced") +
        absl::Substitute(kLooseDefinition, "scheduling", "podgroups", "PodGroup", "v1beta1", "Namespaced") +
        absl::Substitute(kLooseDefinition, "scheduling", "queues", "Queue", "v1beta1", "Cluster") +
        absl::Substitute(kIdleDeployment, "volcano-scheduler", "volcano-scheduler") +
        absl::Substitute(kIdleDeployment, "volcano-controllers", "volcano-controller") +
        absl::Substitute(kIdleDeployment, "volcano-admission", "volcano-admission");
    for (const char* kind : {"Mutating", "Validating"}) volcano += absl::Substitute(kIdleWebhook, kind);
    Must(plane.Apply(volcano));
    std::filesystem::create_directory_symlink(sandbox::SourcePath("deploy"),
                                              plane.workspace().folder() / "deploy");
    harness.AddNodes(1, 8);
  }

  // Runs the page's next block of commands, which must have these words. No kubelet here serves logs.
  std::string RunBlock(absl::string_view words, absl::string_view suffix = "") {
    const std::string block = blocks_.at(++next_block_);
    REQUIRE(absl::StrContains(block.substr(0, block.find("```")), words));
    std::string script = "cd \"$0\"\n";
    for (const absl::string_view line : absl::StrSplit(block.substr(0, block.find("\n```")), '\n')) {
      if (!absl::StrContains(line, " logs -f ")) absl::StrAppend(&script, "\n", line);
    }
    absl::StrAppend(&script, suffix);
    return Must(plane.workspace().Run({"env", "KUBECONFIG=" + plane.kubeconfig().string(), path_, "bash",
                                       "-ec", script, plane.workspace().folder()},
                                      absl::Minutes(3)));
  }

  std::string Versions(const std::string& kinds) {
    return Must(
        plane.Kubectl({"get", kinds, "--all-namespaces", "--no-headers",
                       "--output=custom-columns=:.metadata.name,:.metadata.uid,:.metadata.resourceVersion"}));
  }

  Harness harness{{.install_crds = false}};
  sandbox::ControlPlane& plane = harness.sandbox().control_plane();

 private:
  const std::vector<std::string> blocks_ = absl::StrSplit(
      Must(ReadSmallFile(sandbox::SourcePath("docs/start/migrate-from-volcano.md"))), "```sh\n");
  size_t next_block_ = 0;
  const std::string path_ =
      absl::StrCat("PATH=", BuiltProgram("basalt").parent_path().string(), ":",
                   plane.kubectl_path().parent_path().string(), ":",
                   FindTool(plane.workspace(), "helm").parent_path().string(), ":", std::getenv("PATH"));
};

std::set<std::string> RowsOf(const std::string& table) {
  std::set<std::string> rows;
  for (const absl::string_view line : absl::StrSplit(table, '\n', absl::SkipEmpty()))
    rows.insert(absl::StrJoin(absl::StrSplit(line, ' ', absl::SkipEmpty()), " "));
  return rows;
}

}  // namespace

TEST_CASE_METHOD(Migration, "the migration guide leads there and back, and no pod is restarted") {
  using Catch::Contains;
  const std::string kinds = "crd,deployments,configmaps,clusterroles,mutatingwebhookconfigurations";
  const std::set<std::string> before = RowsOf(Versions(kinds));
  RunBlock("dryRun=true");
  const std::set<std::string> after = RowsOf(Versions(kinds));
  CHECK(std::ranges::includes(after, before));
  CHECK_THAT(Versions("crd"), Contains("jobflows.flow.volcano.sh"));  // It was missing.
  CHECK_THAT(RunBlock("basalt preflight", " || test $? = 3"), Contains("Basalt would serve every one"));

  const auto controllers =
      Must(plane.StartControllers("deployment,replicaset,garbagecollector,resourcequota"));
  const auto scheduler = Must(plane.StartScheduler("default-scheduler"));
  RunBlock("dryRun=false");
  RunBlock("controllers={");
  RunBlock("kubectl delete -f");
  CHECK_THAT(Versions("validatingwebhookconfigurations,mutatingwebhookconfigurations"), !Contains("volcano"));

  harness.StartBasalt();
  Must(plane.Apply(R"(---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: late}, spec: {plugins: {mpi: [--master=default0]}, tasks: [
  {replicas: 2, template: {spec: {restartPolicy: Never, containers: [{name: c, image: none}]}}}]}})"));
  harness.journal().Await(Step::kRunning, "late", 2);
  const std::string definitions = Versions("crd");

  CHECK_THAT(RunBlock("hand-back --dry-run"), Contains("1 of 1 Job would be changed"));
  CHECK(harness.StopBasalt(SIGTERM) == 0);
  RunBlock("helm uninstall");
  CHECK_THAT(RunBlock("basalt hand-back"), Contains("1 of 1 Job changed"));
  RunBlock("--replicas=1");
  CHECK(Versions("crd") == definitions);
  CHECK(RowsOf(Versions("validatingwebhookconfigurations,mutatingwebhookconfigurations")).size() == 2);
  CHECK(harness.Do(kube::Get(kube::kJobs, {"default", "late"})).view()["spec"]["minAvailable"].Int32() == 2);

  RunBlock("patch deploy/volcano-scheduler");
  CHECK(Versions("crd") == definitions);
  CHECK(harness.journal().Count(Step::kDeleted) == 0);
}

}  // namespace basalt::harness
