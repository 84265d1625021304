#include "test/scenario/scenario.h"

namespace basalt::test {

TEST_CASE("queues share the cluster by weight") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(MakeQueue("light"));
  cluster.Add(MakeQueue("heavy").Weight(3));
  cluster.Add(MakeJob("a", 8).Min(1).Queue("light"));
  cluster.Add(MakeJob("b", 8).Min(1).Queue("heavy"));
  const Lines lines = cluster.Run();
  CHECK(Count(lines, "bind a") == 2);
  CHECK(Count(lines, "bind b") == 6);
}

TEST_CASE("room that no queue can use within its share is lent") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(MakeQueue("other"));
  cluster.Add(MakeJob("a", 6));
  cluster.Add(MakeJob("b", 6).Queue("other"));
  const Lines lines = cluster.Run();
  CHECK(lines.size() == 6);
  CHECK(Count(lines, "bind a") == 6);
}

TEST_CASE("a job that fits no node, and an unusable node, count for no share") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeNode("n2", "100").Cordoned());
  for (const char* name : {"q1", "q2", "q3"}) cluster.Add(MakeQueue(name));
  cluster.Add(MakeJob("a", 8).Min(1).Queue("q1"));
  cluster.Add(MakeJob("b", 8).Min(1).Queue("q2"));
  cluster.Add(MakeJob("huge").Cpu("500").Queue("q3"));
  CHECK(cluster.Run() == Lines{"bind a-0 n1", "bind a-1 n1", "bind b-0 n1", "bind b-1 n1"});
}

TEST_CASE("a capability binds with any conf, and raising it wakes the queue's jobs") {
  TestCluster cluster(GENERATE(ShippedConf("default"), "actions: allocate"));
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(MakeQueue("default").Capability("cpu=1"));
  cluster.Add(MakeJob("job", 2).Min(1));
  CHECK(cluster.Run() == Lines{"bind job-0 n1"});
  CHECK(cluster.WhyPending("job") == "Queue \"default\" is full: its capability leaves too little cpu.");

  cluster.Add(MakeQueue("default").Capability("cpu=2"));
  CHECK(cluster.Run() == Lines{"bind job-1 n1"});
}

TEST_CASE("another queue's guarantee is not lent") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeQueue("reserved").Guarantee("cpu=3"));
  cluster.Add(MakeJob("job", 4).Min(1));
  CHECK(cluster.Run() == Lines{"bind job-0 n1"});
  CHECK_THAT(cluster.WhyPending("job"), Contains("guarantees of other queues"));
}

TEST_CASE("a job waits for a queue that is missing or closed") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("job").Queue("q"));
  CHECK(cluster.Run().empty());
  CHECK(cluster.WhyPending("job") == "Queue \"q\" does not exist.");

  cluster.Add(MakeQueue("q").Edit([](QueueInfo& queue) { queue.state = QueueState::kClosed; }));
  CHECK(cluster.Run().empty());
  CHECK(cluster.WhyPending("job") == "Queue \"q\" is not open.");

  cluster.Add(MakeQueue("q"));
  CHECK(cluster.Run() == Lines{"bind job-0 n1"});
}

TEST_CASE("a swap does not take a queue past its share or what it has") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeQueue("other"));
  cluster.Add(MakeJob("low", 2).On("n1"));
  cluster.Add(MakeJob("theirs").Queue("other").On("n1"));
  cluster.Add(MakeJob("more").Cpu("2").Queue("other"));
  cluster.Add(MakeJob("urgent").Priority(9).Cpu("3"));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("urgent"), Contains("within its limit"));
}

TEST_CASE("enqueue admits what the queue can hold, and a refusal blocks nobody") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.AddGroup(MakeJob("a").MinResources("cpu=3"));
  cluster.AddGroup(MakeJob("b").MinResources("cpu=3"));
  cluster.AddGroup(MakeJob("c").MinResources("cpu=1"));
  cluster.Run();
  CHECK(cluster.group("a").status.phase == GroupPhase::kInqueue);
  CHECK(cluster.group("b").status.phase == GroupPhase::kPending);
  CHECK(cluster.group("c").status.phase == GroupPhase::kInqueue);
  CHECK_THAT(cluster.WhyPending("b"), Contains("queue resource quota insufficient"));

  cluster.RemoveJob("a");
  cluster.Run();
  CHECK(cluster.group("b").status.phase == GroupPhase::kInqueue);
}

TEST_CASE("a gang that cannot start gives its quota back, even if some of its pods fit") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "5"));
  cluster.Add(MakeJob("large", 2).Cpu("3").MinResources("cpu=5"));
  cluster.Add(MakeJob("small").MinResources("cpu=1"));
  CHECK(cluster.Run() == Lines{"bind small-0 n1"});
}

TEST_CASE("a job that its own queue holds back keeps nothing from other queues") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "5"));
  cluster.Add(MakeQueue("q").Capability("cpu=4"));
  cluster.Add(MakeJob("running", 3).Queue("q").On("n1"));
  cluster.Add(MakeJob("capped", 3).Queue("q").MinResources("cpu=3"));
  CHECK(cluster.Run().empty());
  cluster.Add(MakeJob("other", 2).MinResources("cpu=2"));
  CHECK(Count(cluster.Run(), "bind other") == 2);
}

TEST_CASE("an admitted job whose pods do not come gives its quota back after five minutes") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "4"));
  const int minimum = GENERATE(0, 1);
  for (const char* name : {"a", "b"}) cluster.AddGroup(MakeJob(name).Min(minimum).MinResources("cpu=2"));
  cluster.Run();
  cluster.Add(MakeJob("c").Cpu("4").MinResources("cpu=4"));
  CHECK(cluster.RunFor(absl::Seconds(299)).empty());
  CHECK(cluster.RunFor(absl::Seconds(2)) == Lines{"bind c-0 n1"});
}

TEST_CASE("overcommit admits a fifth more than the cluster has") {
  TestCluster cluster("{actions: 'enqueue, allocate', tiers: [{plugins: [{name: overcommit}]}]}");
  cluster.Add(MakeNode("n1", "10"));
  cluster.Add(MakeJob("running", 10).On("n1"));
  cluster.AddGroup(MakeJob("large").MinResources("cpu=3"));
  cluster.AddGroup(MakeJob("small").MinResources("cpu=2"));
  cluster.Run();
  CHECK(cluster.group("large").status.phase == GroupPhase::kPending);
  CHECK(cluster.group("small").status.phase == GroupPhase::kInqueue);
}

TEST_CASE("drf serves the job with the smaller dominant share") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "9").With("memory=18Gi"));
  cluster.Add(MakeJob("memory", 9).Min(1).Requests("cpu=1,memory=4Gi"));
  cluster.Add(MakeJob("cpu", 9).Min(1).Requests("cpu=3,memory=1Gi"));
  const Lines lines = cluster.Run();
  CHECK(Count(lines, "bind memory") == 3);
  CHECK(Count(lines, "bind cpu") == 2);
}

TEST_CASE("a job that is partly done does not queue again for its whole minimum") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(MakeQueue("small").Capability("cpu=2"));
  cluster.Add(MakeJob("sweep", 3).Min(2).MinResources("cpu=2").Queue("small"));
  REQUIRE(Count(cluster.Run(), "bind") == 2);
  cluster.Add(MakeJob("other").Queue("small").On("n1"));
  for (const char* pod : {"sweep-0", "sweep-1"})
    cluster.EditPod(pod, [](PodInfo& info) { info.phase = PodPhase::kSucceeded; });
  CHECK(cluster.Run() == Lines{"bind sweep-2 n1"});
}

}  // namespace basalt::test
