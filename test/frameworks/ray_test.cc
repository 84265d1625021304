#include <catch2/catch.hpp>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "test/frameworks/fixture.h"

namespace basalt::batch {
namespace {

using Catch::Contains;

// Runs a task on each of three nodes, repeats its first argument, and exits with its second.
constexpr absl::string_view kEntrypoint = R"py(import sys, time, ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as On
ray.init()
while len(ray.nodes()) < 3:
    time.sleep(1)
where = ray.remote(lambda: ray.get_runtime_context().get_node_id())
tasks = [where.options(scheduling_strategy=On(node["NodeID"], soft=False)).remote() for node in ray.nodes()]
print("Result: tasks ran on", len(set(ray.get(tasks))), "nodes, and the argument is", sys.argv[1])
sys.exit(int(sys.argv[2]))
)py";

// All pods share one machine here. So the workers leave the default ports to the head, and start in turn:
// nodes that start together choose the same name for their sockets.
constexpr absl::string_view kWorkerRay = R"sh(#!/bin/sh
until [ "$(ls "$RAY_TMPDIR/ray/session_latest/sockets" 2>/dev/null | grep -c ^raylet)" -gt "$VC_TASK_INDEX" ]
do sleep 1; done
PATH=${PATH#*:} exec ray "$@" --dashboard-agent-listen-port=0 --min-worker-port=0 --max-worker-port=0 \
  --num-cpus=1
)sh";

// The timeouts are for a busy machine.
std::string RayTask(const char* name, int replicas, const std::string& path, const std::string& folder) {
  return absl::Substitute(R"({name: $0, replicas: $1, template: {spec: {restartPolicy: Never, containers: [
      {name: $0, image: none, env: [{name: PATH, value: '$2'}, {name: RAY_USAGE_STATS_ENABLED, value: '0'},
        {name: PYTHONUNBUFFERED, value: '1'}, {name: RAY_TMPDIR, value: '$3'},
        {name: RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT, value: '300'},
        {name: RAY_raylet_start_wait_time_s, value: '300'}]}]}}},)",
                          name, replicas, path, folder);
}

}  // namespace

TEST_CASE_METHOD(ProcessFixture, "a CronJob runs a task on a Ray cluster, and cleans up by the outcome") {
  const int exit_code = GENERATE(0, 1);
  const std::string script = Must(control_plane().workspace().Write("entrypoint.py", kEntrypoint));
  const std::filesystem::path wrapper = Must(control_plane().workspace().Write("ray", kWorkerRay));
  std::filesystem::permissions(wrapper, std::filesystem::perms::owner_all);
  const std::string path = FrameworkSetting("PATH");
  const std::string folder = wrapper.parent_path() / absl::StrCat(exit_code);
  Apply(absl::Substitute(R"(apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata: {name: ray$1}
spec: {schedule: '@every 1s', concurrencyPolicy: Forbid, jobTemplate: {spec: {
  plugins: {env: [], ray: ["--entrypoint=python $0 '$$HOME' $1"]},
  deletionPolicy: {onSuccess: DeleteCluster, onFailure: DeleteWorkers}, tasks: [$2$3]}}}
)",
                         script, exit_code, RayTask("head", 1, path, folder),
                         RayTask("worker", 2, wrapper.parent_path().string() + ":" + path, folder)));
  const std::string cron = absl::StrCat("ray", exit_code);
  journal.Await(Step::kRunning, cron + "-");
  Patch(kube::kCronJobs, cron, R"({"spec": {"suspend": true}})");
  const std::string job = Names(kube::kJobs, cron).at(0);
  const absl::Cleanup explain = [&] {
    if (std::uncaught_exceptions() == 0) return;
    for (const char* pod : {"-head-0", "-worker-0", "-submitter-0"}) std::cout << Output(job + pod);
  };

  // On a busy machine Ray takes longer to start than `Await` waits.
  const absl::Time patience = absl::Now() + absl::Minutes(10);
  while (journal.Count(Step::kEnded, job + "-submitter") == 0 && absl::Now() < patience)
    absl::SleepFor(absl::Seconds(1));
  const std::string phase = exit_code == 0 ? "Completed" : "Failed";
  AwaitPhase(job, phase);
  const std::string output = Output(job + "-submitter-0");
  REQUIRE_THAT(output, Contains("Result: tasks ran on 3 nodes, and the argument is $HOME\n"));
  const size_t result = output.find("Result: ");
  std::cout << "Ray, exit code " << exit_code << ": " << phase << "\n  "
            << output.substr(result, output.find('\n', result) + 1 - result);

  std::vector<std::string> kept;
  if (exit_code != 0) kept = {job + "-head-0", job + "-submitter-0"};
  Await("just the pods that it keeps are left", [&] { return Names(kube::kPods, job) == kept; });
  std::cout << "  pods left: " << kept.size() << "\n";
  if (exit_code == 0) return AwaitGone(kube::kServices, job + "-head-svc");

  const auto dashboard = Must(kube::Client::Connect({.server = "http://" + job + "-head-svc:8265"}));
  const std::string status =
      Json::Parse(Must(dashboard->Call({.target = "/api/jobs/" + job + "-0"}))).view()["status"].Text();
  std::cout << "  the head says that the submission is " << status << "\n";
  CHECK(status == "FAILED");
}

}  // namespace basalt::batch
