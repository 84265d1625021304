// What /metrics says of queues, jobs and evictions.
#include <catch2/catch.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"
#include "test/daemon/support/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::daemon_test {
namespace {

constexpr absl::string_view kFlowOfOneStep = R"(---
{apiVersion: flow.volcano.sh/v1alpha1, kind: JobTemplate, metadata: {name: $0}, spec: {tasks: [{replicas: 1, template: {
  metadata: {annotations: {sandbox.basalt.sh/run-for: 0s, sandbox.basalt.sh/exit-code: "$1"}},
  spec: {restartPolicy: Never, containers: [{name: c, image: none}]}}}]}}
---
{apiVersion: flow.volcano.sh/v1alpha1, kind: JobFlow, metadata: {name: $0}, spec: {flows: [{name: $0}]}}
)";

// It fails twice on a node, and then waits for another.
constexpr absl::string_view kFlakyJob = R"(---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: flaky}, spec: {
  policies: [{event: PodFailed, action: RestartJob}], tasks: [{replicas: 1, template: {
  metadata: {annotations: {sandbox.basalt.sh/run-for: 1s, sandbox.basalt.sh/exit-code: "1"}},
  spec: {restartPolicy: Never, containers: [{name: c, image: none}]}}}]}}
)";

std::set<std::string> MetricsNamedIn(const char* file) {
  std::string text = Must(ReadSmallFile(sandbox::SourcePath(file)));
  std::ranges::replace_if(text, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; }, ' ');
  std::set<std::string> names;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    for (const char* prefix : {"basalt_", "volcano_", "process_"}) {
      if (absl::StartsWith(word, prefix)) names.emplace(word);
    }
  }
  return names;
}

size_t CountSeries(const std::string& page, absl::string_view start) {
  return std::vector<absl::string_view>(absl::StrSplit(page, absl::StrCat("\n", start))).size() - 1;
}

}  // namespace

TEST_CASE_METHOD(Fixture,
                 "the leader reports queues and jobs in Volcano's units, for as long as they exist") {
  Must(harness.sandbox().AddNode({.name = "node-0", .cpu = "8", .gpus = 4}));
  Create(kube::kQueues, "",
         R"({"metadata": {"name": "ml"}, "spec": {"weight": 3, "capability": {"cpu": "4"}}})");
  Program& basalt = Run();
  basalt.AwaitMetric("basalt_leading", 1);
  Program& standby = Run();
  harness.Submit({.name = "train", .queue = "ml", .min_member = 2, .roles = {{.replicas = 2, .gpus = 1}}});
  journal().Await(Step::kRunning, "train", 2);
  harness.Submit({.name = "large", .queue = "ml", .min_member = 3, .roles = {{.replicas = 3}}});

  basalt.AwaitMetric(R"(basalt_jobs_waiting{cause="queue-limit"})", 1);
  basalt.AwaitMetric(R"(volcano_queue_pod_group_running_count{queue_name="ml"})", 1);
  const auto of_queue = [&](const char* name) {
    return basalt.Metric(absl::StrCat("volcano_queue_", name, R"({queue_name="ml"})"));
  };
  CHECK(of_queue("allocated_milli_cpu") == 2000);
  CHECK(of_queue("request_milli_cpu") == 5000);
  CHECK(of_queue("deserved_milli_cpu") == 4000);
  CHECK(of_queue("capacity_milli_cpu") == 4000);
  CHECK(of_queue("real_capacity_milli_cpu") == 4000);
  CHECK(of_queue("weight") == 3);
  CHECK(of_queue("share") == 1);  // It has both of the GPUs that it wants.
  CHECK(of_queue("overused") == 0);
  CHECK(basalt.Metric(
            R"(volcano_queue_allocated_scalar_resources{resource="nvidia.com/gpu",queue_name="ml"})") ==
        2000);
  CHECK(basalt.Metric(R"(volcano_job_share{job_id="train",job_ns="default"})") == 0.5);
  CHECK(basalt.Metric(R"(volcano_unschedule_task_count{job_id="large"})") == 3);
  CHECK(basalt.Metric("volcano_unschedule_job_count") == 1);
  CHECK(basalt.Metric(R"(basalt_queue_longest_wait_seconds{queue_name="ml"})") > 0);
  CHECK(basalt.Metric(R"(volcano_task_scheduling_latency_milliseconds_count{stage="Bound"})") == 2);
  CHECK(basalt.Metric("volcano_e2e_job_scheduling_latency_milliseconds_count") == 1);
  CHECK_THAT(Must(standby.Get("/metrics")), !Catch::Contains("volcano_queue_"));

  for (const auto& [name, exit_code] : {std::pair("good", "0"), std::pair("bad", "1")})
    Must(control_plane().Apply(absl::Substitute(kFlowOfOneStep, name, exit_code)));
  basalt.AwaitMetric(R"(volcano_jobflow_succeed_phase_count{jobflow_namespace="default"})", 1);
  basalt.AwaitMetric(R"(volcano_jobflow_failed_phase_count{jobflow_namespace="default"})", 1);
  CHECK(basalt.Metric(
            R"(volcano_job_completed_phase_count{job_name="default/good-good",queue_name="default"})") == 1);
  CHECK(basalt.Metric(R"(volcano_job_failed_phase_count{job_name="default/bad-bad",queue_name="default"})") ==
        1);

  Must(control_plane().Apply(std::string(kFlakyJob)));
  basalt.AwaitMetric(R"(basalt_node_avoiding_jobs{node="node-0"})", 1);
  CHECK(basalt.Metric(R"(basalt_used_resource_seconds_total{by="queue",name="ml",resource="cpu"})") > 0);

  const std::string page = Must(basalt.Get("/metrics"));
  CHECK_THAT(page, Catch::Contains("# TYPE volcano_job_failed_phase_count counter"));
  CHECK(CountSeries(page, "volcano_job_completed_phase_count{") == 1);
  for (const char* file : {"deploy/chart/monitoring/dashboard.json", "deploy/chart/monitoring/alerts.yaml",
                           "docs/reference/metrics-and-api.md"}) {
    const std::set<std::string> names = MetricsNamedIn(file);
    CHECK(names.size() > 5);
    for (const std::string& name : names) {
      CAPTURE(file, name);
      const bool is_pattern = name.ends_with('_');
      const size_t series = is_pattern ? CountSeries(page, name)
                                       : CountSeries(page, name + " ") + CountSeries(page, name + "{");
      CHECK(series + CountSeries(page, name + "_bucket{") > 0);
    }
  }

  for (const char* pod :
       {"large-worker-0", "large-worker-1", "large-worker-2", "train-worker-0", "train-worker-1"})
    DeletePod(pod);
  for (const char* group : {"large", "train"})
    harness.Do(kube::Delete(kube::kPodGroups, {"default", group}, "{}"));
  harness.Do(kube::Delete(kube::kQueues, {"", "ml"}, "{}"));
  Must(control_plane().Kubectl({"delete", "jobflows,jobtemplates,vcjob", "--all"}));
  harness::Await("their series are gone", [&] {
    const std::string later = Must(basalt.Get("/metrics"));
    return !absl::StrContains(later, "\"ml\"") && !absl::StrContains(later, "\"train\"") &&
           !absl::StrContains(later, "\"large\"") && !absl::StrContains(later, "default/good-good");
  });
}

TEST_CASE_METHOD(Fixture, "/metrics counts cooldown refusals, evictions, lost work and a refused conf") {
  harness.AddNodes(1, 1);
  Program& basalt = Run();
  harness.Submit(
      {.name = "train", .priority = "low", .roles = {{.annotations = {{harness::kCooldown, "1h"}}}}});
  journal().Await(Step::kRunning, "train");
  harness.Submit(harness::Gang("urgent", "high", 1));
  journal().AwaitPendingMessage("urgent-worker-0", "cooldown");
  harness.Annotate("train-worker-0", harness::kCooldown, "2h");  // Another session, in the same spell.
  CreatePod({.name = "probe", .cpus = 0});
  journal().Await(Step::kBound, "probe");
  CHECK(basalt.Metric("basalt_cooldown_refusals_total") == 1);

  harness.Annotate("train-worker-0", harness::kCooldown, "0s");
  basalt.AwaitMetric(R"(basalt_evictions_total{cause="preempt",result="deleted"})", 1);
  CHECK(basalt.Metric(R"(basalt_lost_work_seconds_total{cause="preempt"})") > 0);
  CHECK(basalt.Metric("volcano_total_preemption_attempts") == 1);
  CHECK(basalt.Metric("volcano_pod_preemption_victims") == 1);

  harness.SetConf("actions: [");
  basalt.AwaitMetric("basalt_conf_refused", 1);
  harness.SetConf(harness.cooldown_conf());
  basalt.AwaitMetric("basalt_conf_refused", 0);
  CHECK(basalt.Metric(R"(basalt_confs_total{result="refused"})") == 1);

  CHECK(basalt.Metric(R"(basalt_api_errors_total{code="PERMISSION_DENIED"})") == 0);
  basalt.proxy().Inject("PUT /apis/coordination", {.pass_on = false, .answer = 403});
  basalt.AwaitMetric(R"(basalt_api_errors_total{code="PERMISSION_DENIED"})", 1);
}

}  // namespace basalt::daemon_test
