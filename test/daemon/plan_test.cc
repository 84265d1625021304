// Binds and evictions, when the API server or the way to it misbehaves.
#include <catch2/catch.hpp>
#include <csignal>

#include "absl/strings/match.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "test/daemon/support/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::daemon_test {
namespace {

constexpr char kBindSolo[] = "POST /api/v1/namespaces/default/pods/solo/binding";
constexpr char kBound[] = R"(volcano_schedule_attempts_total{result="scheduled"})";
constexpr char kRefused[] = R"(volcano_schedule_attempts_total{result="error"})";
constexpr char kDeleteVictim[] = "DELETE /api/v1/namespaces/default/pods/old-worker-0";
constexpr char kPatchVictim[] = "PATCH /api/v1/namespaces/default/pods/old-worker-0";
constexpr char kUpdateUrgent[] =
    "PUT /apis/scheduling.volcano.sh/v1beta1/namespaces/default/podgroups/urgent";

// The only node is taken by `old-worker-0`, of low priority.
struct FullCluster : Fixture {
  FullCluster() {
    harness.AddNodes(1, 1);
    harness.Submit(harness::Gang("old", "low", 1));
    journal().Await(Step::kRunning, "old");
  }

  Program& basalt = Run();
};

// The same under conf/checkpoint.conf, with a victim that wants to be asked.
struct GracedCluster : Fixture {
  GracedCluster() {
    harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/checkpoint.conf"))));
    harness.AddNodes(1, 1);
    const harness::Job old = harness::Gang("old", "low", 1);
    harness::Pod pod = old.Member({.annotations = {{"basalt.sh/checkpoint-grace", "5m"}}}, 0);
    pod.node = "node-0";
    harness.Do(harness::CreateGroup(old));
    CreatePod(pod);
    journal().Await(Step::kRunning, "old");
  }
};

}  // namespace

TEST_CASE_METHOD(Fixture, "a bind of unknown outcome is settled by reading the pod") {
  const bool happened = GENERATE(true, false);
  const int answer = happened ? GENERATE(0, 504) : 0;
  CAPTURE(happened, answer);
  harness.AddNodes(1, 1);
  Program& basalt = Run();
  basalt.proxy().Inject(kBindSolo, {.pass_on = happened, .answer = answer});
  CreatePod({.name = "solo"});
  CreatePod({.name = "tail"});

  harness.AwaitEvent({"default", "solo"}, "Successfully assigned default/solo to node-0");
  journal().AwaitPendingMessage("tail", "insufficient cpu");
  CHECK(basalt.proxy().Calls("GET /api/v1/namespaces/default/pods/solo").size() == 1);
  CHECK(basalt.proxy().Calls(kBindSolo).size() == (happened ? 1 : 2));
  CHECK(basalt.Metric(kBound) == 1);
  CHECK(basalt.Metric(kRefused) == 0);
  CHECK(journal().Count(Step::kBound) == 1);
}

TEST_CASE_METHOD(Fixture, "a bind that meets an overloaded server is sent again, and is no refusal") {
  harness.AddNodes(1, 1);
  Program& basalt = Run();
  basalt.proxy().Inject(kBindSolo, {.pass_on = false, .answer = 429}, 2);
  CreatePod({.name = "solo"});
  basalt.AwaitMetric(kBound, 1);
  CHECK(basalt.proxy().Calls(kBindSolo).size() == 3);
  CHECK(basalt.Metric(kRefused) == 0);
}

TEST_CASE_METHOD(Fixture, "a bind does not land on a pod that has taken the name") {
  harness.AddNodes(1, 1);
  Program& basalt = Run();
  const auto replace = [&] {
    // So that Basalt's patch of the old pod cannot race with the deletion.
    harness::Await("solo names its group",
                   [&] { return absl::StrContains(journal().Pod("solo").Dump(), "group-name"); });
    DeletePod("solo");
    CreatePod({.name = "solo", .cpus = 2});
  };
  basalt.proxy().Inject(kBindSolo, {replace});
  CreatePod({.name = "solo"});
  journal().AwaitPendingMessage("solo");
  CreatePod({.name = "tail"});
  journal().Await(Step::kBound, "tail");
  CHECK(journal().Count(Step::kBound) == 1);
}

TEST_CASE_METHOD(FullCluster, "an eviction follows the stored reservation, names the UID and says why") {
  basalt.proxy().Inject(kUpdateUrgent, {.pass_on = false, .answer = 500}, 3);
  Json preemptor;
  basalt.proxy().Inject(kDeleteVictim,
                        {.before = [&] { preemptor = Read(kube::kPodGroups, {"default", "urgent"}); }});
  harness.Submit(harness::Gang("urgent", "high", 1));
  journal().Await(Step::kBound, "urgent");

  const Json victim = journal().Pod("old-worker-0");
  const std::string uid = victim.view()["metadata"]["uid"].Text();
  CHECK(preemptor.view()["metadata"]["annotations"]["basalt.sh/hold"].Text() ==
        R"({"kind":"preemption","seats":{"urgent-worker-0":"node-0"},"victims":[")" + uid + R"("]})");
  REQUIRE(basalt.proxy().Calls(kDeleteVictim).size() == 1);
  CHECK(basalt.proxy().Calls(kDeleteVictim)[0].body == R"({"preconditions":{"uid":")" + uid + R"("}})");

  const std::string why = "to make room for default/urgent (priority 1000)";
  CHECK_THAT(Condition(victim, "DisruptionTarget"),
             Catch::StartsWith("True PreemptionByScheduler: Evicted by Basalt " + why));
  const Json event = harness.AwaitEvent({"default", "old-worker-0"}, "because of preempt: " + why);
  CHECK(event.view()["reason"].Text() == "Evict");
  CHECK(event.view()["type"].Text() == "Warning");
  CHECK(harness.AwaitEvent({"default", "old"}, why).view()["reason"].Text() == "Evict");
  CHECK(basalt.Metric(R"(basalt_evictions_total{cause="preempt",result="deleted"})") == 1);
  AwaitField(kube::kPodGroups, {"default", "urgent"}, "metadata.annotations.basalt.sh/hold", "");
}

TEST_CASE_METHOD(FullCluster, "an eviction spares a pod that has taken the victim's name") {
  basalt.proxy().Inject(kDeleteVictim, {.before = [&] {
                          DeletePod("old-worker-0");
                          CreatePod({.name = "old-worker-0", .scheduler = "another"});
                        }});
  harness.Submit(harness::Gang("urgent", "high", 1));
  journal().Await(Step::kBound, "urgent");
  basalt.AwaitQuiet();

  const Json successor = Read(kube::kPods, {"default", "old-worker-0"});
  CHECK(successor.view()["spec"]["schedulerName"].Text() == "another");
  CHECK_FALSE(successor.view()["status"]["conditions"]);
  CHECK(basalt.Metric(R"(basalt_evictions_total{cause="preempt",result="deleted"})") <= 0);
}

TEST_CASE_METHOD(FullCluster, "an eviction whose answer is lost is counted once") {
  basalt.proxy().Inject(kDeleteVictim, {.answer = 0});
  harness.Submit(harness::Gang("urgent", "high", 1));
  harness.AwaitEvent({"default", "old-worker-0"}, "Pod is evicted");
  CHECK(basalt.proxy().Calls(kDeleteVictim).size() == 1);
  CHECK(basalt.Metric(R"(basalt_evictions_total{cause="preempt",result="deleted"})") == 1);
}

TEST_CASE_METHOD(FullCluster, "nobody is evicted when the reservation cannot be stored") {
  basalt.proxy().Inject(kUpdateUrgent, {.pass_on = false, .answer = 403}, 1000);
  harness.Submit(harness::Gang("urgent", "high", 1));
  basalt.AwaitLog("not evicting default/old-worker-0 after all: no reservation is stored for default/urgent");
  CHECK(basalt.proxy().Calls("DELETE").empty());
}

TEST_CASE_METHOD(FullCluster, "a victim that may not be deleted is not left marked as disrupted") {
  basalt.proxy().Inject(kDeleteVictim, {.pass_on = false, .answer = 403});
  harness.Submit(harness::Gang("urgent", "high", 1));
  basalt.AwaitMetric(R"(basalt_evictions_total{cause="preempt",result="spared"})", 1);
  basalt.AwaitQuiet();

  const Json spared = journal().Pod("old-worker-0");
  CHECK_THAT(Condition(spared, "Ready"), Catch::StartsWith("True"));
  CHECK_THAT(Condition(spared, "DisruptionTarget"), !Catch::StartsWith("True"));
  CHECK(journal().Count(Step::kDeleted) == 0);
}

TEST_CASE_METHOD(Fixture,
                 "a gang that a crash leaves half evicted goes whole, even once its preemptor has gone") {
  harness.AddNodes(1, 2);
  harness.Submit(harness::Gang("old", "low", 2));
  Program& first = Run({"--leader-elect=false"});
  journal().Await(Step::kRunning, "old", 2);
  first.proxy().Inject("PUT /api/v1/namespaces/default/pods/old-worker-0", {.pass_on = false, .answer = 500},
                       4);
  first.proxy().Inject(kDeleteVictim, {.pass_on = false, .answer = 500}, 1000);
  harness.Submit(harness::Gang("urgent", "high", 1));
  journal().Await(Step::kDeleted, "old-worker-1");
  first.Signal(SIGKILL);
  first.AwaitExit();
  DeletePod("urgent-worker-0");
  harness.Do(kube::Delete(kube::kPodGroups, {"default", "urgent"}));

  Run({"--leader-elect=false"});
  harness.AwaitEvent({"default", "old-worker-0"}, "because of resumed: to make room for default/urgent");
  journal().Await(Step::kGone, "old", 2);
}

TEST_CASE_METHOD(Fixture, "nobody is evicted when one of the victims cannot be") {
  harness.AddNodes(2, 1);
  for (const char* name : {"old", "other"}) harness.Submit(harness::Gang(name, "low", 1));
  Program& basalt = Run();
  for (const char* name : {"old", "other"}) journal().Await(Step::kRunning, name);
  basalt.proxy().Inject("PUT /api/v1/namespaces/default/pods/old-worker-0", {.pass_on = false, .answer = 403},
                        1000);
  harness.Submit(harness::Gang("urgent", "high", 2));
  basalt.AwaitLog("not evicting default/other-worker-0 after all: another victim stays");
  CHECK(basalt.proxy().Calls("DELETE").empty());
}

TEST_CASE_METHOD(FullCluster, "a victim is spared when its preemptor goes while it is being marked") {
  const auto meanwhile = [&] {
    DeletePod("urgent");
    CreatePod({.name = "later", .cpus = 0});  // Its bind shows that Basalt has seen the other go.
    journal().Await(Step::kBound, "later");
  };
  basalt.proxy().Inject("PUT /api/v1/namespaces/default/pods/old-worker-0", {meanwhile});
  CreatePod({.name = "urgent", .priority = "high"});
  basalt.AwaitLog("not evicting default/old-worker-0 after all: its preemptor has lost");
  CHECK(basalt.proxy().Calls(kDeleteVictim).empty());
}

TEST_CASE_METHOD(FullCluster, "a victim is spared when its preemptor fits elsewhere meanwhile") {
  const auto meanwhile = [&] {
    Must(harness.sandbox().AddNode({.name = "spare", .cpu = "1"}));
    journal().Await(Step::kBound, "urgent");
  };
  basalt.proxy().Inject("PUT /api/v1/namespaces/default/pods/old-worker-0", {meanwhile});
  CreatePod({.name = "urgent", .priority = "high"});
  basalt.AwaitLog("not evicting default/old-worker-0 after all: its resources are no longer needed");
  CHECK(basalt.proxy().Calls(kDeleteVictim).empty());
}

TEST_CASE_METHOD(Fixture, "an eviction is not called off by a job that wants the preemptor's node") {
  Create(kube::kPriorityClasses, "", R"({"metadata": {"name": "middle"}, "value": 500})");
  harness.AwaitPriorityClass("middle");
  harness.AddNodes(1, 1);
  harness.Submit(harness::Gang("old", "low", 1));
  Program& basalt = Run();
  journal().Await(Step::kRunning, "old");
  const auto meanwhile = [&] {
    CreatePod({.name = "second", .priority = "high"});
    CreatePod({.name = "later", .cpus = 0});  // Its bind shows that Basalt has seen the other come.
    journal().Await(Step::kBound, "later");
  };
  basalt.proxy().Inject("PUT /api/v1/namespaces/default/pods/old-worker-0", {meanwhile});
  CreatePod({.name = "first", .priority = "middle"});
  journal().Await(Step::kBound, "second");
  CHECK(basalt.Metric(R"(basalt_evictions_total{cause="preempt",result="spared"})") <= 0);
}

TEST_CASE_METHOD(Fixture, "an eviction that counts on an earlier one is called off with it") {
  harness.AddNodes(1, 4);
  harness.Submit(harness::Gang("old", "low", 3));
  Program& basalt = Run();
  journal().Await(Step::kRunning, "old", 3);
  // `first` leaves one of the three CPUs that `old` frees. `second` needs that one, and `young`'s.
  const auto meanwhile = [&] {
    harness.Submit(harness::Gang("young", "low", 1));
    journal().Await(Step::kRunning, "young");
    CreatePod({.name = "second", .priority = "high", .cpus = 2});
    AwaitField(kube::kPods, {"default", "second"}, "status.nominatedNodeName", "node-0");
  };
  basalt.proxy().Inject("PUT /api/v1/namespaces/default/pods/old-worker-0",
                        {meanwhile, /*pass_on=*/false, 403});
  CreatePod({.name = "first", .priority = "high", .cpus = 2});
  basalt.AwaitLog("not evicting default/young-worker-0 after all");
  CHECK(basalt.proxy().Calls("DELETE").empty());
}

TEST_CASE_METHOD(Fixture, "an eviction waits until another job's reservation that it counts on is stored") {
  harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/checkpoint.conf"))));
  harness.AddNodes(1, 4);
  CreatePod(
      {.name = "old", .priority = "low", .cpus = 3, .annotations = {{"basalt.sh/checkpoint-grace", "5m"}}});
  Program& basalt = Run();
  basalt.proxy().Inject(kUpdateUrgent, {.pass_on = false, .answer = 503}, 1000);
  journal().Await(Step::kRunning, "old");
  // `urgent` leaves one of the three CPUs that `old` will free. `second` needs that one, and `young`'s.
  harness.Submit(harness::Gang("young", "low", 1));
  journal().Await(Step::kRunning, "young");
  harness.Submit(harness::Gang("urgent", "high", 2));
  basalt.AwaitLog("asked default/old to save");
  CreatePod({.name = "second", .priority = "high", .cpus = 2});
  AwaitField(kube::kPods, {"default", "second"}, "status.nominatedNodeName", "node-0");
  const bool saved = GENERATE(false, true);
  CAPTURE(saved);
  if (saved) harness.Annotate("old", "basalt.sh/last-checkpoint-time", basalt::FormatTime(absl::Now()));
  CreatePod({.name = "later", .cpus = 0});
  journal().Await(Step::kRunning, "later");
  CHECK(basalt.proxy().Calls("PUT /api/v1/namespaces/default/pods/young").empty());
}

TEST_CASE_METHOD(FullCluster, "a pod without a group can preempt") {
  CreatePod({.name = "solo", .priority = "high"});
  CHECK(journal().Await(Step::kEnded, "old").position < journal().Await(Step::kBound, "solo").position);
}

TEST_CASE_METHOD(GracedCluster, "a request to save is retried, and a withdrawal overtakes the retry") {
  Program& basalt = Run();
  basalt.proxy().Inject(kPatchVictim, {.pass_on = false, .answer = 500});
  basalt.proxy().Inject(kPatchVictim, {.before =
                                           [&] {
                                             DeletePod("urgent-worker-0");
                                             CreatePod({.name = "probe", .cpus = 0});
                                             journal().Await(Step::kBound, "probe");
                                           },
                                       .answer = 504});
  harness.Submit(harness::Gang("urgent", "high", 1));
  basalt.AwaitLog("no longer asking default/old-worker-0 to save");

  const Json pod = Read(kube::kPods, {"default", "old-worker-0"});
  CHECK_FALSE(pod.view()["metadata"]["annotations"]["basalt.sh/checkpoint-requested"]);
  const std::vector<FaultProxy::Call> patches = basalt.proxy().Calls(kPatchVictim);
  REQUIRE(patches.size() == 3);
  CHECK(patches[0].body == patches[1].body);
  CHECK_THAT(patches[0].body, Catch::Contains(pod.view()["metadata"]["uid"].Text()));
  CHECK_THAT(patches[2].body, Catch::Contains("null"));
}

TEST_CASE_METHOD(GracedCluster, "a dry run asks nobody to save") {
  Program& basalt = Run({"--dry-run"});
  harness.Submit(harness::Gang("urgent", "high", 1));
  basalt.AwaitLog("would ask default/old-worker-0 to save");
  CHECK(basalt.proxy().Writes().empty());
}

TEST_CASE_METHOD(GracedCluster,
                 "without the right to read budgets Basalt binds, and evicts only without pdb") {
  Program& leader = Run();
  leader.AwaitMetric("basalt_leading", 1);
  // A standby lists everything again when it takes over.
  Program& basalt = Run();
  basalt.proxy().Inject("GET /apis/policy/", {.pass_on = false, .answer = 403}, 1000);
  leader.Stop();
  basalt.AwaitLog("cannot watch poddisruptionbudgets");
  CreatePod({.name = "probe", .cpus = 0});
  journal().Await(Step::kBound, "probe");
  harness.Submit(harness::Gang("urgent", "high", 1));
  journal().AwaitPendingMessage("urgent-worker-0", "budgets that Basalt may not read");
  CHECK(basalt.proxy().Calls(kPatchVictim).empty());

  harness.SetConf(harness.cooldown_conf());
  journal().Await(Step::kRunning, "urgent");
}

}  // namespace basalt::daemon_test
