// Gangs that have some of their members, and not their minimum.
#include "scheduler/model/checkpoint.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

MakeJob OfFourGpus(absl::string_view name) { return MakeJob(name, 3).Requests("nvidia.com/gpu=4"); }

// Two gangs of three fill three nodes. `old` has run for an hour longer.
struct TwoSplitGangs {
  explicit TwoSplitGangs(std::string conf = ShippedConf("default")) : cluster(std::move(conf)) {
    for (const char* name : {"n1", "n2", "n3"}) cluster.Add(MakeNode(name, "8").With("nvidia.com/gpu=8"));
  }

  void LoseNode() {
    cluster.Add(old.On({"n1", "n2", "n3"}));
    cluster.RunFor(absl::Hours(1));
    cluster.Add(young.On({"n1", "n2", "n3"}));
    cluster.RunFor(absl::Minutes(1));
    cluster.RemoveNode("n3");
    cluster.Terminate("old-2");
    cluster.Terminate("young-2");
    cluster.FinishAndRecreate();
  }

  TestCluster cluster;
  MakeJob old = OfFourGpus("old");
  MakeJob young = OfFourGpus("young");
};

const Lines kYoungGoes = {"evict young-0", "evict young-1"};
const Lines kOldGoes = {"evict old-0", "evict old-1"};

// One member is bound, and the other has lost its room in a crash.
struct HalfBound {
  void Crash(const MakeJob& gang) {
    cluster.Add(MakeNode("n1", "2"));
    cluster.Add(gang);
    BindOnlyOne();
  }

  void BindOnlyOne() {
    cluster.refused_binds = {"gang-1"};
    REQUIRE(cluster.Run() == Lines{"bind gang-0 n1"});
    cluster.refused_binds = {};
    cluster.Restart();
    cluster.Add(MakeJob("squatter").Foreign().On("n1"));
  }

  TestCluster cluster{ShippedConf("checkpoint")};
};

}  // namespace

TEST_CASE("a pod that exits with 0 because it is deleted is no member of its gang") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "3"));
  cluster.Add(MakeJob("gang", 2).On("n1"));
  cluster.Run();
  cluster.Add(MakeJob("urgent", 2).Priority(9));
  REQUIRE(Count(cluster.Run(), "evict") == 2);
  for (const char* pod : {"gang-0", "gang-1"}) cluster.Exit(pod, PodPhase::kSucceeded);
  REQUIRE(Count(cluster.Run(), "bind urgent") == 2);
  CHECK(cluster.group("gang").status.phase != GroupPhase::kCompleted);
  CHECK(cluster.group("gang").status.succeeded == 0);

  cluster.AddPod(MakeJob("gang").BuildPods().front());
  if (GENERATE(false, true)) cluster.Restart();
  CHECK(cluster.Run().empty());
}

TEST_CASE("of two split gangs in each other's way, the one that loses less goes after five minutes") {
  TwoSplitGangs gangs(ShippedConf(GENERATE("default", "cooldown", "checkpoint", "capacity", "sla")));
  TestCluster& cluster = gangs.cluster;
  gangs.LoseNode();
  CHECK(Only(cluster.RunFor(absl::Seconds(299)), "evict").empty());
  CHECK(Only(cluster.RunFor(absl::Seconds(1)), "evict") == kYoungGoes);

  cluster.FinishAndRecreate();
  CHECK(Count(cluster.Run(), "bind old-2") == 1);
  const Lines later = cluster.RunFor(absl::Hours(2));
  CHECK(Count(later, "bind") + Count(later, "evict") == 0);
}

TEST_CASE_METHOD(TwoSplitGangs, "a deadlock ends with the vetoes of any eviction") {
  Lines expected = kOldGoes;
  SECTION("a mark") { young.Preemptable("false"); }
  SECTION("a higher priority") { young.Priority(9); }
  SECTION("no controller") {
    young.EditPod([](PodInfo& pod) { pod.has_controller = false; });
  }
  SECTION("both protected") {
    young.Preemptable("false");
    old.Preemptable("false");
    expected = {};
  }
  SECTION("in different queues, none") {
    cluster.Add(MakeQueue("other"));
    young.Queue("other");
    expected = kYoungGoes;
  }
  LoseNode();
  CHECK(Only(cluster.RunFor(absl::Hours(1)), "evict") == expected);
}

TEST_CASE_METHOD(TwoSplitGangs, "a deadlock between cooling gangs ends with the first cooldown") {
  cluster.SetConf(ShippedConf("default", "name: conformance", "name: cdp"));
  old.Cooldown("24h");
  young.Cooldown("30m");
  LoseNode();
  CHECK(cluster.RunFor(absl::Minutes(28)).empty());
  CHECK(Only(cluster.RunFor(absl::Minutes(1)), "evict") == kYoungGoes);
}

TEST_CASE_METHOD(TwoSplitGangs,
                 "the gang that ends a deadlock is asked to save, under a conf that never preempts") {
  cluster.SetConf(ShippedConf("default", "name: conformance", "name: checkpoint"));
  young.Annotation(kCheckpointGraceKey, "2m");
  LoseNode();
  const Lines lines = cluster.RunFor(absl::Minutes(6));
  CHECK(Only(lines, "ask") == Lines{"ask young-0", "ask young-1"});
  CHECK(Count(lines, "evict") == 0);
  if (GENERATE(false, true)) cluster.Restart();

  SECTION("it saves") {
    cluster.Report("young-0", cluster.now());
    CHECK(Only(cluster.Run(), "evict") == kYoungGoes);
  }
  SECTION("a node comes meanwhile") {
    cluster.Add(MakeNode("n4", "8").With("nvidia.com/gpu=8"));
    const Lines later = cluster.RunFor(absl::Minutes(10));
    CHECK(Only(later, "bind") == Lines{"bind old-2 n4", "bind young-2 n4"});
    CHECK(Count(later, "evict") == 0);
  }
}

TEST_CASE_METHOD(TwoSplitGangs, "the conf says how long a deadlock may last") {
  cluster.SetConf(
      "actions: allocate\ntiers:\n- plugins: [{name: gang, arguments: {gang.deadlockTimeout: 1h}}]");
  LoseNode();
  CHECK(cluster.RunFor(absl::Minutes(59)).empty());
  CHECK(Only(cluster.RunFor(absl::Minutes(1)), "evict") == kYoungGoes);
}

TEST_CASE_METHOD(TwoSplitGangs, "a split gang whose end would make no other whole is left alone") {
  cluster.Add(MakeNode("n1", "8").With("nvidia.com/gpu=8").Cordoned());
  cluster.Add(MakeNode("n2", "8").With("nvidia.com/gpu=8").Cordoned());
  LoseNode();
  CHECK(cluster.RunFor(absl::Hours(24)).empty());
}

TEST_CASE_METHOD(TwoSplitGangs, "a deadlock ends although an overdue job has reserved its nodes") {
  cluster.SetConf(ShippedConf("sla", "30m", "1m"));
  LoseNode();
  cluster.Add(MakeJob("large", 2).Requests("nvidia.com/gpu=8"));
  CHECK(Only(cluster.RunFor(absl::Minutes(6)), "evict") == kYoungGoes);
  cluster.FinishAndRecreate();
  CHECK(Count(cluster.Run(), "bind old-2") == 1);
}

TEST_CASE("a split gang regains its member in room that is reserved for a job which waits for it to end") {
  TestCluster cluster(ShippedConf("sla"));
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("large").Cpu("2"));
  cluster.Add(MakeJob("gang", 2).On("n1"));
  REQUIRE(cluster.RunFor(absl::Hours(1)) == Lines{"hold large-0 n1"});
  cluster.Terminate("gang-1");
  cluster.FinishAndRecreate();
  CHECK(cluster.Run() == Lines{"bind gang-1 n1"});

  cluster.RemoveJob("gang");
  CHECK(cluster.Run() == Lines{"bind large-0 n1"});
}

TEST_CASE_METHOD(HalfBound,
                 "a gang that never started is released only as the vetoes on its running pods allow") {
  SECTION("a mark") {
    Crash(MakeJob("gang", 2).Preemptable("false"));
    CHECK(cluster.RunFor(absl::Hours(1)).empty());
  }
  SECTION("a mark on a pod that has not started") {
    Crash(MakeJob("gang", 2).Preemptable("false"));
    cluster.Exit("gang-0", PodPhase::kPending);
    CHECK(cluster.RunFor(absl::Minutes(1)) == Lines{"evict gang-0"});
  }
  SECTION("a cooldown") {
    Crash(MakeJob("gang", 2).Cooldown("10m"));
    CHECK(cluster.RunFor(absl::Minutes(9)).empty());
    CHECK(cluster.RunFor(absl::Minutes(1)) == Lines{"evict gang-0"});
  }
}

TEST_CASE_METHOD(HalfBound, "a gang that is released keeps its place in line") {
  Crash(MakeJob("gang", 2));
  cluster.Add(MakeJob("later", 2));
  REQUIRE(cluster.RunFor(absl::Minutes(1)) == Lines{"evict gang-0"});
  CHECK(cluster.group("gang").persisted.evicted_at == kNever);
  cluster.FinishAndRecreate();
  cluster.RemovePod("squatter-0");
  CHECK(cluster.Run() == Lines{"bind gang-0 n1", "bind gang-1 n1"});
}

TEST_CASE_METHOD(HalfBound, "a gang that ran, lost every member and is half bound again is released") {
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("gang", 2));
  REQUIRE(cluster.Run().size() == 2);
  cluster.Terminate("gang-0");
  cluster.Terminate("gang-1");
  cluster.FinishAndRecreate();
  BindOnlyOne();
  CHECK(cluster.RunFor(absl::Minutes(1)) == Lines{"evict gang-0"});
}

TEST_CASE("a member that succeeded counts after its pod is collected, while the others run") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "3"));
  cluster.Add(MakeJob("gang", 3));
  cluster.Run();
  cluster.Exit("gang-0", PodPhase::kSucceeded);
  cluster.RemovePod("gang-0");
  cluster.Run();
  CHECK(cluster.group("gang").status.phase == GroupPhase::kRunning);
  if (GENERATE(false, true)) cluster.Restart();
  cluster.Run();

  cluster.Terminate("gang-1");
  SECTION("a replacement joins them") {
    cluster.FinishAndRecreate();
    CHECK(cluster.Run() == Lines{"bind gang-1 n1"});
  }
  SECTION("a new run needs all its members") {
    cluster.Terminate("gang-2");
    cluster.FinishAndRecreate();
    CHECK(cluster.Run().empty());
  }
}

}  // namespace basalt::test
