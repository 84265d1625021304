// What Basalt says on pods, PodGroups and Queues, and that it says it once.
#include <catch2/catch.hpp>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "test/daemon/support/fixture.h"

namespace basalt::daemon_test {

using Catch::Contains;
using Lines = std::vector<std::string>;

TEST_CASE_METHOD(Fixture, "a gang's statuses and events follow it from waiting to its end") {
  const kube::ObjectKey group{"default", "train"};
  harness.AddNodes(1, 1);
  harness.Submit(harness::Gang("train", "", 2));
  Run();

  const std::string why = "0/1 nodes are available for pod train-worker-1: 1 Insufficient cpu.";
  journal().AwaitPendingMessage("train-worker-0", why);
  journal().AwaitPendingMessage("train-worker-1", why);
  for (const char* pod : {"train-worker-0", "train-worker-1"})
    CHECK_THAT(Condition(journal().Pod(pod), "PodScheduled"),
               Catch::StartsWith("False Unschedulable: " + why));
  CHECK(harness.AwaitEvent({"default", "train-worker-1"}, why).view()["reason"].Text() == "FailedScheduling");
  CHECK(harness.AwaitEvent(group, why).view()["reason"].Text() == "Unschedulable");
  CHECK_THAT(Condition(AwaitField(kube::kPodGroups, group, "status.phase", "Inqueue"), "Unschedulable"),
             Catch::StartsWith("True NotEnoughResources: 2/2 tasks in gang unschedulable: " + why));

  Must(harness.sandbox().AddNode({.name = "node-1", .cpu = "1"}));
  const Json running = AwaitField(kube::kPodGroups, group, "status.running", "2");
  CHECK(running.view()["status"]["phase"].Text() == "Running");
  CHECK(running.view()["metadata"]["annotations"]["basalt.sh/had-minimum"].Text() == "true");
  CHECK(Condition(running, "Scheduled") == "True tasks in gang are ready to be scheduled: ");
  CHECK(Condition(running, "Unschedulable") == "False : ");
  harness.AwaitEvent(group, "pod group is ready");
  const Json scheduled = harness.AwaitEvent({"default", "train-worker-1"},
                                            "Successfully assigned default/train-worker-1 to node-");
  CHECK(scheduled.view()["reason"].Text() == "Scheduled");
  CHECK(scheduled.view()["source"]["component"].Text() == "volcano");
  for (const char* queue : {"default", "root"}) {
    CHECK(AwaitField(kube::kQueues, {"", queue}, "status.allocated.cpu", "2")
              .view()["status"]["allocated"]
              .Dump() == R"({"cpu":"2","memory":"0","pods":"2"})");
  }

  for (const char* pod : {"train-worker-0", "train-worker-1"}) harness.Annotate(pod, sandbox::kRunFor, "0s");
  const Json ended = AwaitField(kube::kPodGroups, group, "status.phase", "Completed");
  CHECK(ended.view()["status"]["succeeded"].Int32() == 2);
  AwaitField(kube::kQueues, {"", "default"}, "status.allocated.cpu", "0");
}

TEST_CASE_METHOD(Fixture, "saying why a pod waits leaves the rest of the pod alone") {
  const Json before = Create(kube::kPods, "default", R"({
      "metadata": {"name": "rich", "labels": {"a": "b"}, "finalizers": ["example.com/keep"],
                   "annotations": {"scheduling.k8s.io/group-name": "absent"}},
      "spec": {"schedulerName": "basalt", "containers": [{"name": "main", "image": "none"}]}})");
  Run();
  CHECK(journal().AwaitPendingMessage("rich") == R"(PodGroup "absent" does not exist.)");

  const Json after = journal().Pod("rich");
  Patch(kube::kPods, {"default", "rich"}, R"({"metadata": {"finalizers": null}})");
  CHECK(after.view()["spec"].Dump() == before.view()["spec"].Dump());
  CHECK(after.view()["status"]["qosClass"].Text() == "BestEffort");
  for (const char* field : {"labels", "annotations", "finalizers"}) {
    CHECK(after.view()["metadata"][field].Dump() == before.view()["metadata"][field].Dump());
  }
  CHECK_THAT(after.view()["metadata"]["managedFields"].Dump(),
             Contains(before.view()["metadata"]["managedFields"].Items().at(0).Dump()));
}

TEST_CASE_METHOD(Fixture, "nothing is written while nothing changes, not even after a restart") {
  harness.AddNodes(1, 3);
  harness.Submit(harness::Gang("runs", "high", 2));
  harness.Submit(harness::Gang("waits", "low", 2));
  CreatePod({.name = "bare", .priority = "high"});
  CreatePod({.name = "lost", .group = "absent"});
  Program& first = Run();
  journal().Await(Step::kRunning, "", 3);
  journal().AwaitPendingMessage("waits-worker-1");
  first.AwaitQuiet();

  const Lines writes = first.proxy().Writes();
  const double sessions = first.Metric("volcano_e2e_scheduling_latency_milliseconds_count");
  first.AwaitQuiet();
  CHECK(first.proxy().Writes() == writes);
  CHECK(first.Metric("volcano_e2e_scheduling_latency_milliseconds_count") == sessions);
  CHECK(first.Stop() == 0);

  Program& second = Run();
  second.AwaitQuiet();
  CHECK(second.proxy().Writes() == Lines{"POST /api/v1/namespaces/volcano-system/events"});  // ConfLoaded.
}

TEST_CASE_METHOD(Fixture,
                 "a new node changes the messages of waiting pods at ten a second, behind every bind") {
  constexpr int kPods = 20;
  harness.AddNodes(1, 1);
  harness.Submit({.name = "giant", .roles = {{.replicas = kPods, .cpus = 100}}});
  CreatePod({.name = "heir", .cpus = 2});
  Program& basalt = Run();
  journal().AwaitPendingMessage("heir");
  basalt.AwaitQuiet();

  const size_t before = basalt.proxy().Writes().size();
  const absl::Time added = absl::Now();
  Must(harness.sandbox().AddNode({.name = "new", .cpu = "2"}));
  for (int pod = 0; pod < kPods; ++pod)
    journal().AwaitPendingMessage("giant-worker-" + std::to_string(pod), "0/2 nodes");
  CHECK(absl::Now() - added >= absl::Milliseconds(100) * (kPods - 1));
  const Lines writes = basalt.proxy().Writes();
  const auto first = [&](const char* words) {
    return std::find_if(writes.begin() + static_cast<ptrdiff_t>(before), writes.end(),
                        [&](const std::string& line) { return absl::StrContains(line, words); });
  };
  CHECK(first("/heir/binding") < first("/pods/giant"));
}

TEST_CASE_METHOD(Fixture, "a status write that fails is made again") {
  Program& basalt = Run();
  basalt.proxy().Inject("PUT /api/v1/namespaces/default/pods/", {.pass_on = false, .answer = 500});
  basalt.proxy().Inject("PUT /apis/scheduling.volcano.sh/v1beta1/namespaces/",
                        {.pass_on = false, .answer = 0});
  harness.Submit(harness::Gang("train", "", 1));
  CHECK_THAT(journal().AwaitPendingMessage("train-worker-0"), Contains("The cluster has no nodes."));
  harness.AwaitEvent({"default", "train"}, "The cluster has no nodes.");
}

TEST_CASE_METHOD(Fixture, "a dry run says what it would do, and writes nothing") {
  harness.AddNodes(2, 1);
  harness.Do(harness::CreateGroup({.name = "old", .priority = "low"}));
  CreatePod({.name = "old-0", .group = "old", .priority = "low", .node = "node-0"});
  journal().Await(Step::kRunning, "old-0");
  CreatePod({.name = "first", .priority = "high"});
  Program& basalt = Run({"--dry-run"});
  basalt.AwaitLog("would bind default/first to node-1");

  harness.Submit(harness::Gang("urgent", "high", 1));
  basalt.AwaitLog("would evict default/old-0 from node-0 to make room for default/urgent");
  CreatePod({.name = "lost", .group = "absent"});
  basalt.AwaitLog(R"(default/absent waits: PodGroup "absent" does not exist.)");

  basalt.AwaitQuiet();
  CHECK(basalt.Stop() == 0);
  CHECK(basalt.proxy().Calls("GET").size() == basalt.proxy().Calls().size());
}

}  // namespace basalt::daemon_test
