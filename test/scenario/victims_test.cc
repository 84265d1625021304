#include "test/scenario/scenario.h"

namespace basalt::test {

TEST_CASE("nothing is evicted for a gang that still would not fit") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("low", 2).Min(1).On("n1"));
  cluster.Add(MakeJob("safe", 2).Preemptable("false").On("n1"));
  cluster.Add(MakeJob("urgent", 3).Priority(9));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("urgent"), Contains("would not free enough"));
}

TEST_CASE("an elastic job gives up just enough of its last pods") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(MakeJob("train", 7).Min(2).On("n1"));
  cluster.Add(MakeJob("urgent", 3).Priority(9));
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict train-5", "evict train-6"});
}

TEST_CASE("victims are the lowest priority in the cluster, then the latest to start") {
  TestCluster cluster;
  for (const char* name : {"n1", "n2", "n3"}) cluster.Add(MakeNode(name, "1"));
  cluster.Add(MakeJob("old").Priority(1).On("n1"));
  cluster.Advance(absl::Minutes(1));
  cluster.Add(MakeJob("young").Priority(1).On("n2"));
  cluster.Advance(absl::Minutes(1));
  cluster.Add(MakeJob("youngest").Priority(2).On("n3"));

  cluster.Add(MakeJob("a").Priority(9));
  CHECK(cluster.Run() == Lines{"evict young-0", "hold a-0 n2"});
  cluster.Add(MakeJob("b").Priority(9));
  CHECK(cluster.Run() == Lines{"evict old-0", "hold b-0 n1"});
}

TEST_CASE("only pods that hold what is short are evicted") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "8").With("nvidia.com/gpu=1"));
  cluster.Add(MakeJob("gpu").Priority(5).Requests("cpu=1,nvidia.com/gpu=1").On("n1"));
  cluster.Add(MakeJob("cpu", 4).Min(1).On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9).Requests("cpu=1,nvidia.com/gpu=1"));
  CHECK(cluster.Run() == Lines{"evict gpu-0", "hold urgent-0 n1"});
}

TEST_CASE("a small victim is spared when a large one has to go anyway") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "5"));
  cluster.Add(MakeJob("small").Priority(1).On("n1"));
  cluster.Add(MakeJob("large").Priority(2).Cpu("4").On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9).Cpu("4"));
  CHECK(cluster.Run() == Lines{"evict large-0", "hold urgent-0 n1"});
}

TEST_CASE("a gang that goes whole makes room on all its nodes") {
  TestCluster cluster;
  for (const char* name : {"n1", "n2", "n3"}) cluster.Add(MakeNode(name, "1"));
  cluster.Add(MakeJob("single").On("n1"));
  cluster.Add(MakeJob("gang", 2).On({"n2", "n3"}));
  cluster.Add(MakeJob("urgent", 2).Priority(9));
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict gang-0", "evict gang-1"});
}

TEST_CASE("eviction frees whatever is full") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "8"));
  MakeJob low("low");
  MakeJob urgent("urgent");
  SECTION("pod slots") { cluster.Add(MakeNode("n1", "8").With("pods=2")); }
  SECTION("the queue's capability") { cluster.Add(MakeQueue("default").Capability("cpu=2")); }
  SECTION("a host port") {
    const auto listen = [](Shape& shape) { shape.host_ports = {{.protocol = Symbol("TCP"), .port = 80}}; };
    low.EditShape(listen);
    urgent.EditShape(listen);
  }
  SECTION("an anti-affinity") {
    low.Label("noisy", "true");
    urgent.EditShape([](Shape& shape) {
      shape.anti_affinity.required = {
          {.selector = Selector{{{Symbol("noisy"), Requirement::Operator::kExists}}},
           .namespaces = {Symbol("default")},
           .topology_key = Symbol("kubernetes.io/hostname")}};
    });
  }
  cluster.Add(MakeJob("bystander").On("n1"));
  cluster.Advance(absl::Seconds(1));
  cluster.Add(low.On("n1"));
  cluster.Add(urgent.Priority(9));
  CHECK(cluster.Run() == Lines{"evict low-0", "hold urgent-0 n1"});
  cluster.FinishAndRecreate();
  CHECK(cluster.Run() == Lines{"bind urgent-0 n1"});
}

TEST_CASE("nothing is evicted from a node that the preemptor may not use") {
  TestCluster cluster;
  cluster.Add(MakeNode("tainted", "1").Tainted());
  cluster.Add(MakeNode("cordoned", "1").Cordoned());
  cluster.Add(MakeNode("open", "1"));
  cluster.Add(MakeJob("low", 2).Min(1).On({"tainted", "cordoned"}));
  cluster.Add(MakeJob("middle").Priority(5).On("open"));
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(cluster.Run() == Lines{"evict middle-0", "hold urgent-0 open"});
}

TEST_CASE("preempt stays within the preemptor's queue") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeQueue("other"));
  cluster.Add(MakeJob("low").Queue("other").On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(cluster.Run().empty());
}

TEST_CASE("role minimums decide what a job can spare") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("train").Min(3).Role("ps", 2, 1).On("n1").Role("worker", 2, 2).On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict train-ps-1"});
}

TEST_CASE("a job that cannot outlive the loss of a pod has no surplus") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "3"));
  cluster.Add(
      MakeJob("a", 3).Min(1).On("n1").EditGroup([](GroupInfo& group) { group.spec.inelastic = true; }));
  SECTION("it goes whole for a higher priority") {
    cluster.Add(MakeJob("b").Priority(9));
    CHECK(Count(cluster.Run(), "evict a") == 3);
  }
  SECTION("and gives an equal job nothing") {
    cluster.Add(MakeJob("b"));
    CHECK(cluster.Run().empty());
  }
}

TEST_CASE("an equal job takes surplus only, and the two settle") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(MakeJob("a", 8).Min(1).On("n1"));
  SECTION("it takes its minimum") {
    cluster.Add(MakeJob("b", 8).Min(3));
    CHECK(Count(cluster.Run(), "evict a") == 3);
    cluster.FinishAndRecreate();
    const Lines lines = cluster.RunFor(absl::Hours(1));
    CHECK(lines == Lines{"bind b-0 n1", "bind b-1 n1", "bind b-2 n1"});
  }
  SECTION("but not if it would end with more than the other keeps") {
    cluster.Add(MakeJob("b", 5));
    CHECK(cluster.Run().empty());
  }
}

TEST_CASE("an urgent gang with minResources gets into a cluster full of rigid gangs") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeNode("n2", "4"));
  cluster.Add(MakeJob("old", 4).MinResources("cpu=4").On("n1"));
  cluster.Advance(absl::Minutes(1));
  cluster.Add(MakeJob("young", 4).MinResources("cpu=4").On("n2"));
  MakeJob urgent("urgent", 2);
  urgent.Priority(9).MinResources("cpu=2");
  cluster.AddGroup(urgent);
  cluster.AddGroup(MakeJob("equal", 2).MinResources("cpu=2"));
  CHECK(cluster.Run().empty());
  CHECK(cluster.group("urgent").status.phase == GroupPhase::kInqueue);
  CHECK(cluster.group("equal").status.phase == GroupPhase::kPending);

  cluster.AddPods(urgent);
  CHECK(Only(cluster.Run(), "evict") ==
        Lines{"evict young-0", "evict young-1", "evict young-2", "evict young-3"});
}

TEST_CASE("a pod that was only just placed gives way without an eviction") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("low").On("n1"));
  cluster.Add(MakeJob("small").Priority(1));
  cluster.Add(MakeJob("urgent").Priority(9).Cpu("2"));
  CHECK(cluster.Run() == Lines{"evict low-0", "hold urgent-0 n1"});
}

TEST_CASE("a job whose bind is refused after it evicted waits longer each time before it evicts again") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("low").On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  cluster.refused_binds = {"urgent-0"};
  CHECK(Count(cluster.Run(), "evict") == 1);
  for (const int hours : {1, 2}) {
    cluster.FinishAndRecreate();
    CHECK(cluster.RunFor(absl::Hours(hours)) == Lines{"bind low-0 n1"});
    cluster.Restart();
    CHECK(cluster.Run().empty());
    CHECK_THAT(cluster.WhyPending("urgent"), Contains("could not be bound after its last eviction"));
    CHECK(Count(cluster.RunFor(absl::Minutes(1)), "evict") == 1);
  }
  cluster.refused_binds.clear();
  cluster.FinishAndRecreate();
  CHECK(cluster.Run() == Lines{"bind urgent-0 n1"});
  CHECK(cluster.group("urgent").persisted.plugins.empty());
}

}  // namespace basalt::test
