#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

struct TwoQueues {
  TwoQueues() {
    cluster.Add(MakeQueue("other"));
    cluster.Add(MakeNode("n1", "11").With("nvidia.com/gpu=2"));
  }

  // With victims being made again.
  int EvictionsUntilSettled() {
    int evictions = 0;
    for (int round = 0; round < 10; ++round) {
      evictions += Count(cluster.RunFor(absl::Minutes(1)), "evict");
      cluster.FinishAndRecreate();
    }
    return evictions;
  }

  TestCluster cluster{ShippedConf("checkpoint")};
};

}  // namespace

TEST_CASE_METHOD(TwoQueues, "two equal queues with 2-CPU pods on 11 CPUs settle after two evictions") {
  cluster.SetConf(
      ShippedConf("checkpoint", "preempt, reclaim,",
                  GENERATE("preempt, reclaim,", "reclaim, preempt,", "gangpreempt, gangreclaim,")));
  cluster.Add(MakeJob("a", 5).Min(1).Cpu("2").Priority(9).On("n1"));
  cluster.Add(MakeJob("b", 5).Min(1).Cpu("2").Queue("other"));
  CHECK(EvictionsUntilSettled() == 2);
  CHECK(cluster.group("a").status.running == 3);
  CHECK(cluster.group("b").status.running == 2);
}

TEST_CASE_METHOD(TwoQueues, "the member that completes a split gang is bound before the gang may go") {
  cluster.Add(MakeJob("half").Role("a", 10).On("n1").Role("b", 1));
  cluster.Add(MakeJob("b").Queue("other"));
  const Lines lines = cluster.Run();
  CHECK(Only(lines, "bind") == Lines{"bind half-b-0 n1"});
  CHECK(Count(lines, "evict") == 11);
}

TEST_CASE_METHOD(TwoQueues, "a cooldown holds against reclaim") {
  cluster.Add(MakeJob("a", 11).Min(1).Cooldown("10m").On("n1"));
  cluster.Add(MakeJob("b").Queue("other"));
  CHECK(cluster.RunFor(absl::Seconds(599)).empty());
  CHECK_THAT(cluster.WhyPending("b"), Contains("11 pods are in cooldown"));
  CHECK(cluster.RunFor(absl::Seconds(1)) == Lines{"evict a-10", "hold b-0 n1"});
}

TEST_CASE_METHOD(TwoQueues, "a rigid gang over its share goes whole, and does not come back by force") {
  cluster.Add(MakeJob("a", 10).On("n1"));
  cluster.Add(MakeJob("b", 4).Queue("other"));
  CHECK(EvictionsUntilSettled() == 10);
  CHECK(cluster.group("b").status.running == 4);
}

TEST_CASE_METHOD(TwoQueues, "nothing is reclaimed") {
  cluster.Add(MakeJob("a", 11).Min(1).On("n1"));
  MakeJob preemptor("b");
  SECTION("from a queue that forbids it") {
    cluster.Add(MakeQueue("default").Edit([](QueueInfo& queue) { queue.reclaimable = false; }));
  }
  SECTION("for more than a queue's share") { preemptor.Cpu("6"); }
  SECTION("for a gang above the share") { preemptor = MakeJob("b", 6); }
  SECTION("with the switch off") {
    cluster.SetConf(
        ShippedConf("checkpoint", "name: proportion", "{name: proportion, enableReclaimable: false}"));
  }
  cluster.Add(preemptor.Queue("other"));
  CHECK(cluster.Run().empty());
}

TEST_CASE_METHOD(TwoQueues, "reclaim takes only what a queue has too much of and the pod is short of") {
  cluster.Add(MakeJob("cpu", 8).Min(1).On("n1"));
  SECTION("over its share of CPUs alone, it keeps its GPU") {
    cluster.Add(MakeNode("n2", "500m").With("nvidia.com/gpu=2"));
    cluster.Add(MakeJob("gpu", 2).Min(1).Requests("cpu=1,nvidia.com/gpu=1").On("n1"));
    cluster.Add(MakeJob("wants-cpu", 9).Queue("other").Cpu("4"));
    cluster.Add(MakeJob("b").Queue("other").Requests("cpu=1,nvidia.com/gpu=1"));
    CHECK(cluster.Run().empty());
  }
  SECTION("over its share of GPUs, it loses one GPU pod and no CPU pod") {
    cluster.Add(MakeJob("gpu", 2).Min(1).Requests("cpu=1,nvidia.com/gpu=1").On("n1"));
    cluster.Add(MakeJob("b").Queue("other").Requests("cpu=1,nvidia.com/gpu=1"));
    CHECK(cluster.Run() == Lines{"evict gpu-1", "hold b-0 n1"});
  }
}

TEST_CASE_METHOD(TwoQueues, "a job that could reclaim is admitted to a full cluster") {
  cluster.SetConf(ShippedConf("checkpoint", "name: drf", "name: overcommit"));
  cluster.Add(MakeJob("a", 11).Min(1).On("n1"));
  cluster.AddGroup(MakeJob("large").Queue("other").MinResources("cpu=6"));
  cluster.AddGroup(MakeJob("fair").Queue("other").MinResources("cpu=5"));
  cluster.Run();
  CHECK(cluster.group("large").status.phase == GroupPhase::kPending);
  CHECK(cluster.group("fair").status.phase == GroupPhase::kInqueue);
}

}  // namespace basalt::test
