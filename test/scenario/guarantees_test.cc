// Guarantees, and the room that shares are cut from.
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

MakeQueue GuaranteedTwo(absl::string_view name, absl::string_view parent) {
  return MakeQueue(name).Guarantee("cpu=2").Edit([&](QueueInfo& queue) { queue.parent = Symbol(parent); });
}

struct TwoEqualQueues {
  TwoEqualQueues() {
    cluster.Add(MakeQueue("a"));
    cluster.Add(MakeQueue("b"));
  }

  int Reclaimed() {
    cluster.Add(early);
    cluster.Add(late);
    int evictions = 0;
    for (int round = 0; round < 5; ++round) {
      evictions += Count(cluster.RunFor(absl::Minutes(1)), "evict");
      cluster.FinishAndRecreate();
    }
    return evictions;
  }

  TestCluster cluster{ShippedConf("checkpoint")};
  MakeJob early = MakeJob("early", 8).Min(1).Queue("a").On("n1");
  MakeJob late = MakeJob("late", 8).Min(1).Queue("b");
};

}  // namespace

TEST_CASE("a guarantee holds against all borrowers together") {
  const bool tree = GENERATE(false, true);
  TestCluster cluster(ShippedConf(tree ? "capacity" : "checkpoint"));
  cluster.Add(MakeNode("n1", tree ? "64" : "9"));
  if (tree) cluster.Add(MakeQueue("parent").Capability("cpu=9"));
  for (const char* name : {"a", "b", "c"}) cluster.Add(GuaranteedTwo(name, tree ? "parent" : ""));

  SECTION("pods that come one by one") {
    for (const char* name : {"a", "b"}) cluster.Add(MakeJob(name, 4).Min(1).Queue(name));
    CHECK(Count(cluster.Run(), "bind") == 7);
  }
  SECTION("gangs") {
    for (const char* name : {"a", "b"}) cluster.Add(MakeJob(name, 4).Queue(name).MinResources("cpu=4"));
    CHECK(Count(cluster.Run(), "bind") == 4);
    CHECK_THAT(cluster.WhyPending("b"), Contains("guarantees of other queues"));
    CHECK(ReasonOf(cluster, "b-0") == (tree ? "WaitingForQuota" : "Unschedulable"));
  }
  SECTION("drivers whose executors come later") {
    for (const char* name : {"a", "b"}) cluster.Add(MakeJob(name).Queue(name).MinResources("cpu=4"));
    CHECK(Count(cluster.Run(), "bind") == 1);
  }
  cluster.Add(MakeJob("c", 2).Queue("c").MinResources("cpu=2"));
  CHECK(Only(cluster.Run(), "bind c") == Lines{"bind c-0 n1", "bind c-1 n1"});
}

TEST_CASE("a queue reclaims its share from a borrower, and not from an idle guarantee") {
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(GuaranteedTwo("idle", ""));
  cluster.Add(MakeQueue("b"));
  cluster.Add(MakeJob("a", 8).Min(1));
  REQUIRE(Count(cluster.Run(), "bind") == 6);
  cluster.Add(MakeJob("b", 3).Queue("b"));
  CHECK(Count(cluster.Run(), "evict") == 3);
  cluster.FinishAndRecreate();
  CHECK(cluster.RunFor(absl::Hours(1)) == Lines{"bind b-0 n1", "bind b-1 n1", "bind b-2 n1"});
}

TEST_CASE("a guarantee above its queue's capability withholds only what the queue could use") {
  TestCluster cluster(ShippedConf(GENERATE("default", "capacity")));
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(MakeQueue("typo").Guarantee("cpu=100").Capability("cpu=2"));
  cluster.Add(MakeJob("job", 8).Min(1));
  CHECK(Count(cluster.Run(), "bind") == 6);
}

TEST_CASE_METHOD(TwoEqualQueues, "shares are cut from the room that the queues can use") {
  SECTION("another scheduler uses half") {
    cluster.Add(MakeNode("n1", "16"));
    cluster.Add(MakeJob("web").Cpu("8").Foreign().On("n1"));
  }
  SECTION("half is tainted") {
    cluster.Add(MakeNode("n1", "8"));
    cluster.Add(MakeNode("control-plane", "8").Tainted());
  }
  SECTION("no waiting pod selects the other half") {
    cluster.Add(MakeNode("n1", "8").Label("pool", "batch"));
    cluster.Add(MakeNode("n2", "8"));
    for (MakeJob* job : {&early, &late}) {
      job->EditShape([](Shape& shape) {
        shape.node_selector.requirements.push_back({.key = Symbol("pool"), .values = {Symbol("batch")}});
      });
    }
  }
  CHECK(Reclaimed() == 4);
  CHECK(cluster.group("late").status.running == 4);
}

TEST_CASE("a victim that saves is not spared while its room is needed under a common parent") {
  TestCluster cluster(ShippedConf("capacity", "name: cdp", "name: checkpoint"));
  cluster.Add(MakeNode("n1", "64"));
  cluster.Add(MakeQueue("parent").Capability("cpu=4"));
  for (const char* name : {"a", "b"}) {
    cluster.Add(MakeQueue(name).Edit([](QueueInfo& queue) {
      queue.parent = Symbol("parent");
      queue.deserved.Set(ResourceName::Cpu(), 2000);
    }));
  }
  cluster.Add(MakeJob("a").Cpu("4").Queue("a").Annotation("basalt.sh/checkpoint-grace", "1m").On("n1"));
  cluster.Add(MakeJob("b").Cpu("2").Queue("b"));
  CHECK(cluster.RunFor(absl::Minutes(1)) == Lines{"ask a-0", "evict a-0", "hold b-0 n1"});
}

// Its bind would end the hold, and the victim would be spared.
TEST_CASE("a pod that reclaims is not bound in an idle guarantee while its victim is still there") {
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(GuaranteedTwo("idle", ""));
  cluster.Add(MakeQueue("b"));
  cluster.Add(MakeJob("a", 6).Min(1));
  cluster.Run();
  cluster.Add(MakeJob("b").Queue("b"));
  const Lines lines = cluster.Run();
  CHECK(Count(lines, "evict") == 1);
  CHECK(Count(lines, "bind") == 0);
  cluster.FinishAndRecreate();
  CHECK(cluster.Run() == Lines{"bind b-0 n1"});
}

TEST_CASE("a guarantee keeps the room for a running job's later pods") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "8"));
  for (const char* name : {"spark", "b"}) cluster.Add(GuaranteedTwo(name, ""));
  cluster.Add(MakeJob("app").Queue("spark").Role("driver", 1).MinResources("cpu=2"));
  cluster.Add(MakeJob("b", 4).Queue("b"));
  REQUIRE(Count(cluster.Run(), "bind") == 5);
  cluster.Add(MakeJob("borrower", 4).Min(1));
  CHECK(Count(cluster.Run(), "bind") == 2);
}

TEST_CASE("guarantees below a parent withhold no more than its capability") {
  TestCluster cluster(ShippedConf("capacity"));
  cluster.Add(MakeNode("n1", "8"));
  for (const char* child : {"a", "b"}) cluster.Add(GuaranteedTwo(child, "team").Guarantee("cpu=8"));
  cluster.Add(MakeQueue("team"));
  cluster.Run();
  cluster.Add(MakeQueue("team").Capability("cpu=2"));
  cluster.Add(MakeJob("other", 8).Min(1));
  CHECK(Count(cluster.Run(), "bind") == 6);
  CHECK(Count(cluster.TakeNotices(), "a InvalidSetting: spec.guarantee.resource[cpu] is above") == 1);
  CHECK_THAT(cluster.WhyPending("other"),
             Contains("Other queues' guarantees add up to 2 cpu of the cluster's 8: 2 for \"team\"."));
}

}  // namespace basalt::test
