// Autoscalers add nodes for the pods that are `Unschedulable` and nominated to no node, and for no others.
#include "test/scenario/scenario.h"

namespace basalt::test {

TEST_CASE("every member of a gang that lacks nodes is unschedulable") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "8").With("nvidia.com/gpu=8"));
  cluster.Add(MakeJob("gang", 2).Requests("nvidia.com/gpu=8"));
  cluster.Run();
  for (const char* pod : {"gang-0", "gang-1"}) {
    CHECK(ReasonOf(cluster, pod) == "Unschedulable");
    CHECK(cluster.pod(pod).wait_status.nominated_node.empty());
  }
}

TEST_CASE("a gang that lacks both nodes and quota asks for no node") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeQueue("default").Capability("cpu=3"));
  MakeJob gang("gang", 4);
  if (GENERATE(false, true)) gang.MinResources("cpu=4");
  cluster.Add(gang);
  cluster.Run();
  CHECK(ReasonOf(cluster, "gang-0") == "WaitingForQuota");

  cluster.Add(MakeQueue("default").Capability("cpu=4"));
  cluster.Run();
  CHECK(ReasonOf(cluster, "gang-0") == "Unschedulable");
}

TEST_CASE("an eviction is deferred only if the end of the wait would let the job start") {
  TestCluster cluster(ShippedConf(GENERATE("cooldown", "checkpoint")));
  cluster.Add(MakeNode("gpu", "2").With("nvidia.com/gpu=2"));
  cluster.Add(MakeNode("cpu", "2"));
  MakeJob cooling = MakeJob("cooling").Cooldown("24h");
  MakeJob kept = MakeJob("kept").Requests("nvidia.com/gpu=1").Preemptable("false").On("gpu");
  MakeJob urgent = MakeJob("urgent").Priority(9).Requests("nvidia.com/gpu=2");
  std::string reason = "Unschedulable";
  SECTION("the cooling pod is on a node that the job could never use") { cooling.On("cpu"); }
  SECTION("its end would free too little") { cooling.Requests("nvidia.com/gpu=1").On("gpu"); }
  SECTION("its end would do") {
    cooling.Requests("nvidia.com/gpu=1").On("gpu");
    kept.Preemptable("true");
    reason = "EvictionDeferred";
  }
  for (const MakeJob& job : {cooling, kept, urgent}) cluster.Add(job);
  CHECK(cluster.Run().empty());
  CHECK(ReasonOf(cluster, "urgent-0") == reason);
  CHECK(absl::StrContains(cluster.WhyPending("urgent"), "next try") == (reason != "Unschedulable"));
}

TEST_CASE("a pod at its queue's limit for a node group asks for no node") {
  TestCluster cluster("actions: allocate\ntiers:\n- plugins: [{name: predicates}, {name: nodegroup}]");
  const bool group_is_full_too = GENERATE(false, true);
  cluster.Add(MakeNode("n1", group_is_full_too ? "1" : "8").Label("volcano.sh/nodegroup-name", "a100"));
  NodeGroupRules rules{.required = {Symbol("a100")},
                       .limits = {{Symbol("a100"), MakeQueue("").Capability("cpu=1").info.capability}}};
  MakeJob job = MakeJob("job", 2).Min(1);
  std::string reason = "WaitingForQuota";
  SECTION("it is the only group") {}
  SECTION("another group could grow from no nodes") {
    rules.required.emplace_back("h100");
    reason = "Unschedulable";
  }
  SECTION("the pod would not go to the other group") {
    rules.required.emplace_back("h100");
    job.EditShape([](Shape& shape) {
      shape.node_selector.requirements.push_back(
          {.key = Symbol("volcano.sh/nodegroup-name"), .values = {Symbol("a100")}});
    });
  }
  cluster.Add(MakeQueue("default").Edit([&](QueueInfo& queue) { queue.node_groups = rules; }));
  cluster.Add(job);
  CHECK(cluster.Run() == Lines{"bind job-0 n1"});
  CHECK(ReasonOf(cluster, "job-1") == reason);
}

TEST_CASE("a queue asks for no more nodes than its capability could use") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeQueue("default").Capability("cpu=5"));
  cluster.Add(MakeJob("running").Cpu("2"));
  cluster.Run();
  const auto asking = [&cluster](std::initializer_list<const char*> pods) {
    Lines names;
    for (const char* pod : pods) {
      if (ReasonOf(cluster, pod) == "Unschedulable") names.emplace_back(pod);
    }
    return names;
  };

  SECTION("gangs ask whole, in their order") {
    for (const char* name : {"a", "b"}) cluster.Add(MakeJob(name, 2));
    cluster.Add(MakeJob("c"));
    cluster.Run();
    CHECK(asking({"a-0", "a-1", "b-0", "b-1", "c-0"}) == Lines{"a-0", "a-1", "c-0"});
    CHECK(ReasonOf(cluster, "b-0") == "WaitingForQuota");
    cluster.RemoveJob("a");
    cluster.Run();
    CHECK(asking({"b-0", "b-1", "c-0"}) == Lines{"b-0", "b-1", "c-0"});
  }
  SECTION("an elastic job asks for as many as it may have") {
    cluster.Add(MakeJob("e", 5).Min(1));
    cluster.Run();
    CHECK(asking({"e-0", "e-1", "e-2", "e-3", "e-4"}) == Lines{"e-0", "e-1", "e-2"});
  }
  SECTION("a job whose node may never come keeps no other from asking") {
    cluster.Add(MakeJob("a").Cpu("3"));
    cluster.Add(MakeJob("b", 3));
    cluster.Run();
    CHECK(asking({"a-0", "b-0"}) == Lines{"a-0", "b-0"});
  }
}

TEST_CASE("a pod keeps its queue's gate only while it waits for the queue") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeQueue("default").Capability("cpu=2"));
  cluster.Add(MakeJob("gated", 3).Min(1).EditPod([](PodInfo& pod) { pod.queue_gated = true; }));
  CHECK(cluster.Run() == Lines{"bind gated-0 n1"});
  CHECK(ReasonOf(cluster, "gated-1") == "Unschedulable");
  CHECK(ReasonOf(cluster, "gated-2") == "SchedulingGated");
}

TEST_CASE("a gang that is larger than its queue's limit for a node group asks for no node") {
  TestCluster cluster("actions: allocate\ntiers: [{plugins: [{name: gang}, {name: nodegroup}]}]");
  MakeNode node("n1", "1");
  node.info.labels.Set(Symbol("volcano.sh/nodegroup-name"), Symbol("a100"));
  cluster.Add(node);
  const int limit = GENERATE(2, 3);
  cluster.Add(MakeQueue("default").Edit([limit](QueueInfo& queue) {
    queue.node_groups.required = {Symbol("a100")};
    queue.node_groups.limits.emplace_back(Symbol("a100"), Limits())
        .second.Set(ResourceName::Cpu(), limit * Amount{1000});
  }));
  cluster.Add(MakeJob("gang", 3));
  cluster.Run();
  CHECK(ReasonOf(cluster, "gang-0") == (limit == 2 ? "WaitingForQuota" : "Unschedulable"));
}

}  // namespace basalt::test
