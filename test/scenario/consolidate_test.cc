#include <catch2/catch.hpp>

#include "absl/strings/str_join.h"
#include "test/scenario/racks.h"

namespace basalt::test {
namespace {

MakeJob Small(absl::string_view name, const char* node, int gpus = 1) {
  return MakeJob(name).Requests(absl::StrCat("nvidia.com/gpu=", gpus)).On(node);
}

// Three nodes with one GPU in use on each. `new` is the latest to have started.
class Fragmented : public TestCluster {
 public:
  explicit Fragmented(const std::function<void(MakeJob&)>& edit_new = [](MakeJob&) {})
      : TestCluster(ShippedConf("checkpoint", "allocate,", "allocate, consolidate,")) {
    for (const char* name : {"n0", "n1", "n2"}) Add(GpuNode(name));
    MakeJob newest = Small("new", "n1");
    edit_new(newest);
    for (const MakeJob& job : {Small("old", "n0"), Small("mid", "n2"), newest}) {
      Add(job);
      Advance(absl::Hours(1));
    }
    Run();
  }
};

}  // namespace

TEST_CASE("consolidate moves the job that loses least, and keeps its place meanwhile") {
  Fragmented cluster;
  cluster.Add(Trainer("big", 1));
  CHECK(cluster.Run() == Lines{"evict new-0", "hold big-0 n1"});
  if (GENERATE(false, true)) cluster.Restart();
  cluster.Add(MakeJob("greedy", 14).Min(1).Requests("nvidia.com/gpu=1"));
  CHECK(Count(cluster.Run(), "bind greedy") == 13);
  cluster.FinishAndRecreate();
  CHECK(Only(cluster.Run(), "bind") == Lines{"bind big-0 n1", "bind new-0 n0"});
}

TEST_CASE("a replacement with another name gets the place too, and one that never comes loses it") {
  Fragmented cluster;
  cluster.Add(Trainer("big", 1));
  cluster.Run();
  PodInfo pod = MakeJob("new").Requests("nvidia.com/gpu=1").BuildPods().front();
  cluster.FinishEvictions();
  cluster.Add(MakeJob("greedy", 14).Min(1).Requests("nvidia.com/gpu=1"));
  cluster.Run();
  if (GENERATE(false, true)) {
    pod.name = "new-x7";
    cluster.AddPod(pod);
    CHECK(cluster.Run() == Lines{"bind new-x7 n0"});
  } else {
    CHECK(Count(cluster.RunFor(absl::Minutes(3)), "bind greedy") == 1);
  }
}

TEST_CASE("a mistyped on-pod-loss is reported") {
  TestCluster cluster;
  cluster.Add(MakeJob("typo").EditGroup(
      [](GroupInfo& group) { group.spec.annotations.Set(Symbol("basalt.sh/on-pod-loss"), Symbol("ends")); }));
  cluster.Run();
  CHECK_THAT(absl::StrJoin(cluster.TakeNotices(), " "),
             Contains(R"("ends" is not restart or end; it counts as end)"));
}

TEST_CASE("consolidate passes over a job that may not move, or has nowhere to go") {
  const auto edit = GENERATE(
      as<std::function<void(MakeJob&)>>(), [](MakeJob& job) { job.Priority(10); },
      [](MakeJob& job) { job.Preemptable("false"); },
      [](MakeJob& job) { job.EditPod([](PodInfo& pod) { pod.has_controller = false; }); },
      [](MakeJob& job) { job.EditGroup([](GroupInfo& group) { group.spec.on_pod_loss = OnPodLoss::kEnd; }); },
      [](MakeJob& job) {
        job.EditShape([](Shape& shape) {
          shape.node_selector = {{{.key = Symbol("kubernetes.io/hostname"), .values = {Symbol("n1")}}}};
        });
      });
  Fragmented cluster(edit);
  cluster.Add(Trainer("big", 1));
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict mid-0"});
}

TEST_CASE("a job is asked to save before it moves, and stays if its new node goes") {
  Fragmented cluster([](MakeJob& job) { job.Annotation("basalt.sh/checkpoint-grace", "1m"); });
  cluster.Add(Trainer("big", 1));
  CHECK(cluster.Run() == Lines{"ask new-0", "hold big-0 n1"});
  SECTION("it saves") {
    cluster.Advance(absl::Seconds(5));
    cluster.Report("new-0", cluster.now());
    CHECK(Only(cluster.Run(), "evict") == Lines{"evict new-0"});
  }
  SECTION("the other nodes are cordoned") {
    for (const char* name : {"n0", "n2"}) cluster.Add(GpuNode(name).Cordoned());
    CHECK(Only(cluster.RunFor(absl::Minutes(5)), "evict").empty());
    CHECK(cluster.group("new").persisted.move.destinations.empty());
  }
}

TEST_CASE("nothing moves when it would not help, or has just moved") {
  TestCluster cluster(ShippedConf("checkpoint", "allocate,", "allocate, consolidate,"));
  for (const char* name : {"n0", "n1"}) cluster.Add(GpuNode(name));
  cluster.Add(Small("fixed", "n0", 4).Preemptable("false"));
  SECTION("no place") {
    cluster.Add(GpuNode("n2"));
    cluster.Add(Small("one", "n1", 5));
    cluster.Add(Small("two", "n2", 5));
    cluster.Add(Trainer("big", 1));
    CHECK(cluster.RunFor(absl::Hours(1)).empty());
  }
  SECTION("not back") {
    cluster.Add(Small("one", "n1"));
    cluster.Add(Trainer("big", 1));
    cluster.Run();
    cluster.FinishAndRecreate();
    CHECK(Count(cluster.Run(), "bind") == 2);
    for (const char* name : {"big", "fixed"}) cluster.RemoveJob(name);
    cluster.Add(Small("fixed", "n1", 4).Preemptable("false"));
    cluster.Restart();
    cluster.Add(Trainer("next", 1));
    CHECK(cluster.RunFor(absl::Hours(1)).empty());
  }
}

TEST_CASE("a move that loses much is made only once the wait has cost as much") {
  TestCluster cluster(ShippedConf("checkpoint", "allocate,", "allocate, consolidate,"));
  for (const char* name : {"n0", "n1"}) cluster.Add(GpuNode(name));
  cluster.Add(Small("fixed", "n0", 4).Preemptable("false"));
  cluster.Add(Small("long", "n1", 4));
  cluster.Advance(absl::Hours(10));
  SECTION("4 x (10 + 8) GPU-hours against 8 x (1 + 8)") {
    cluster.Add(Trainer("big", 1));
    CHECK(cluster.RunFor(absl::Minutes(479)).empty());
    CHECK_THAT(cluster.WhyPending("big"), Contains("lose more work than its wait has cost"));
    CHECK(Only(cluster.RunFor(absl::Minutes(2)), "evict") == Lines{"evict long-0"});
  }
  SECTION("a higher priority does not wait") {
    cluster.Add(Trainer("big", 1).Priority(10));
    CHECK(Only(cluster.Run(), "evict") == Lines{"evict long-0"});
    CHECK_FALSE(cluster.group("long").persisted.move.destinations.empty());
  }
}

TEST_CASE("consolidate clears a rack for a hard gang") {
  TestCluster cluster(ShippedConf("gpu-cluster"));
  AddRacks(cluster, {3, 3});
  cluster.Add(Trainer("pair", 2).On({"a0", "a1"}));
  cluster.Add(Trainer("single", 1).On("b0"));
  cluster.Advance(absl::Hours(2));
  cluster.Add(Trainer("train", 3, NetworkTopology{}));
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict single-0"});
  cluster.FinishAndRecreate();
  cluster.Run();
  CHECK(RacksOf(cluster, "train") + RacksOf(cluster, "single") == "bbba");
}

}  // namespace basalt::test
