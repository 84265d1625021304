// Quota follows the work: it is kept for pods that come late, and charged until a pod is gone.
#include "absl/strings/str_cat.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

MakeJob Driver(absl::string_view name, absl::string_view cpus = "4") {
  return MakeJob(name).Role("driver", 1).MinResources(absl::StrCat("cpu=", cpus));
}

MakeJob Executors(absl::string_view name, int count = 3) { return MakeJob(name).Role("executor", count); }

struct CappedAtEight {
  CappedAtEight() {
    cluster.Add(MakeNode("n1", "64"));
    cluster.Add(MakeQueue("default").Capability("cpu=8"));
  }

  TestCluster cluster{ShippedConf("default")};
};

}  // namespace

TEST_CASE_METHOD(CappedAtEight, "five Spark groups start two at a time, each with all its executors") {
  cluster.SetConf(ShippedConf(GENERATE("default", "cooldown", "checkpoint", "capacity")));
  const bool was_full = GENERATE(false, true);
  if (was_full) cluster.Add(MakeJob("tenant").Cpu("64").Foreign().On("n1"));
  for (const char* name : {"a", "b", "c", "d", "e"}) cluster.Add(Driver(name));
  if (was_full) {
    REQUIRE(cluster.Run().empty());
    cluster.RemovePod("tenant-0");
  }
  CHECK(cluster.RunFor(absl::Minutes(10)) == Lines{"bind a-driver-0 n1", "bind b-driver-0 n1"});
  CHECK(ReasonOf(cluster, "c-driver-0") == "WaitingForQuota");
  cluster.Restart();
  CHECK(cluster.Run().empty());

  for (const char* name : {"a", "b"}) cluster.AddPods(Executors(name));
  CHECK(Count(cluster.Run(), "bind") == 6);
  cluster.RemoveJob("a");
  CHECK(cluster.Run() == Lines{"bind c-driver-0 n1"});
}

TEST_CASE_METHOD(CappedAtEight, "no other pod takes the quota of pods that have yet to come") {
  cluster.SetConf(ShippedConf(GENERATE("default", "checkpoint")));
  cluster.Add(Driver("app", "6"));
  cluster.Run();
  cluster.Add(MakeJob("elastic", 8).Min(1));
  CHECK(Count(cluster.Run(), "bind") == 2);
  CHECK_THAT(cluster.WhyPending("elastic"), Contains("keep for their later pods"));
  cluster.AddPods(Executors("app", 5));
  CHECK(Count(cluster.Run(), "bind app") == 5);
}

TEST_CASE_METHOD(CappedAtEight, "a job that preempts takes the quota that a lower priority keeps") {
  cluster.SetConf(ShippedConf("cooldown"));
  cluster.Add(Driver("app", "8"));
  cluster.Run();
  cluster.Add(MakeJob("urgent", 4).MinResources("cpu=4").Priority(9));
  const Lines lines = cluster.Run();
  CHECK(Count(lines, "bind urgent") == 4);
  CHECK(Count(lines, "evict") == 0);
}

TEST_CASE_METHOD(CappedAtEight, "no quota is kept for pods that have come and ended") {
  cluster.Add(Driver("app", "8"));
  cluster.AddPods(Executors("app"));
  cluster.Run();
  cluster.Add(MakeJob("other", 3).MinResources("cpu=3"));
  REQUIRE(cluster.Run().empty());

  const PodPhase end = GENERATE(PodPhase::kSucceeded, PodPhase::kFailed);
  for (const char* pod : {"app-executor-0", "app-executor-1", "app-executor-2"}) {
    cluster.Exit(pod, end);
    if (end == PodPhase::kSucceeded) cluster.RemovePod(pod);
  }
  CHECK(Count(cluster.Run(), "bind other") == 3);

  cluster.RemoveJob("other");
  cluster.Restart();
  cluster.Add(MakeJob("large", 4).MinResources("cpu=4"));
  cluster.Add(MakeJob("next", 3).MinResources("cpu=3"));
  CHECK(cluster.Run() == Lines{"bind next-0 n1", "bind next-1 n1", "bind next-2 n1"});
}

TEST_CASE_METHOD(CappedAtEight, "a group that has finished holds no quota until a new pod comes") {
  const MakeJob done = MakeJob("done", 2).Cpu("4").MinResources("cpu=8");
  cluster.Add(done);
  cluster.Run();
  cluster.Exit("done-0", PodPhase::kSucceeded);
  SECTION("all its pods succeeded") { cluster.Exit("done-1", PodPhase::kSucceeded); }
  SECTION("its operator deleted the workers once the launcher had succeeded") {}
  cluster.RemovePod("done-1");
  cluster.RemovePod("done-0");
  cluster.Run();
  if (GENERATE(false, true)) cluster.Restart();
  cluster.Run();
  cluster.Add(MakeJob("next").Cpu("8").MinResources("cpu=8"));
  CHECK(cluster.Run() == Lines{"bind next-0 n1"});

  cluster.RemoveJob("next");
  cluster.AddPods(done);
  CHECK(Count(cluster.Run(), "bind done") == 2);
}

TEST_CASE_METHOD(CappedAtEight, "a pod that outlives its PodGroup is charged to its queue until it is gone") {
  cluster.Add(MakeJob("old").Cpu("8"));
  cluster.Run();
  cluster.RemoveGroup("old");
  if (GENERATE(false, true)) cluster.Terminate("old-0");
  if (GENERATE(false, true)) cluster.Restart();
  cluster.Add(MakeJob("new").Cpu("8"));
  CHECK(Count(cluster.Run(), "bind") == 0);
  cluster.RemovePod("old-0");
  CHECK(cluster.Run() == Lines{"bind new-0 n1"});
}

// Its bind would end the hold, and the victims would be spared.
TEST_CASE_METHOD(CappedAtEight, "a preemptor that evicts for kept quota waits until its victims are gone") {
  cluster.SetConf(ShippedConf("cooldown"));
  cluster.Add(Driver("app").Priority(9));
  cluster.Add(MakeJob("low", 3));
  cluster.Run();
  cluster.Add(MakeJob("urgent", 2).Priority(9));
  const Lines lines = cluster.RunFor(absl::Seconds(10));
  CHECK(Count(lines, "evict low") == 3);
  CHECK(Count(lines, "bind") == 0);
  cluster.FinishAndRecreate();
  CHECK(Count(cluster.Run(), "bind urgent") == 2);
}

TEST_CASE_METHOD(CappedAtEight,
                 "a stopping pod stays charged to its queue when its PodGroup's name is reused") {
  cluster.Add(MakeQueue("other"));
  cluster.Add(MakeJob("g").Cpu("8"));
  cluster.Run();
  cluster.Terminate("g-0");
  cluster.RemoveGroup("g");
  cluster.Advance(absl::Seconds(1));
  cluster.Add(MakeJob("g").Role("new", 1).Queue("other"));
  cluster.Add(MakeJob("next"));
  if (GENERATE(false, true)) cluster.Restart();
  CHECK(Only(cluster.Run(), "bind") == Lines{"bind g-new-0 n1"});
  cluster.RemovePod("g-0");
  CHECK(cluster.Run() == Lines{"bind next-0 n1"});
}

TEST_CASE_METHOD(CappedAtEight, "an equal takes only the pods that are beyond a job's minResources") {
  cluster.SetConf(ShippedConf("cooldown"));
  cluster.Add(Driver("app", "7"));
  cluster.AddPods(Executors("app", 7));
  REQUIRE(Count(cluster.Run(), "bind") == 8);
  for (const char* name : {"a", "b"}) cluster.Add(MakeJob(name));
  CHECK(Count(cluster.Run(), "evict") == 1);
}

}  // namespace basalt::test
