// Gangs and network domains.

#include "test/scenario/racks.h"

#include <catch2/catch.hpp>

namespace basalt::test {

TEST_CASE("a hard gang waits for one rack under every conf, and says how close it came") {
  TestCluster cluster(GENERATE(ShippedConf("default"), ShippedConf("cooldown"),
                               ShippedConf("default", "- name: network-topology-aware",
                                           "- {name: network-topology-aware, enablePredicate: false}")));
  AddRacks(cluster, {4, 4});
  cluster.Add(Trainer("busy", 3).On({"a0", "a1", "b0"}).Min(1));
  cluster.Add(Trainer("train", 4, NetworkTopology{.tier = 1}));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("train"), Contains(R"(The best leaf has room for 3 of 4 pods ("b"))"));
  cluster.RemovePod("busy-2");
  cluster.Run();
  CHECK(RacksOf(cluster, "train") == "bbbb");
}

TEST_CASE("a hard gang whose tier is not known waits, and says so") {
  TestCluster cluster;
  cluster.Add(GpuNode("n0").Label("topology.kubernetes.io/zone", "z"));
  cluster.Add(Trainer("any", 1, NetworkTopology{}));
  cluster.Add(Trainer("named", 1, NetworkTopology{.tier_name = Symbol("row")}));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("any"), Contains("no network topology is known"));
  AddRacks(cluster, {2});
  CHECK(cluster.Run() == Lines{"bind any-0 a0"});
  CHECK_THAT(cluster.WhyPending("named"), Contains(R"(names the tier "row")") && Contains(kRackKey));
}

TEST_CASE("a GPU gang that asks for nothing spans the fewest racks, in the order of its ranks") {
  TestCluster cluster(ShippedConf("default"));
  AddRacks(cluster, {3, 3, 2, 1, 6, 6});
  cluster.Add(Trainer("wide", 12));
  cluster.Run();
  CHECK(RacksOf(cluster, "wide") == "eeeeeeffffff");
  cluster.Add(Trainer("rest", 7));
  cluster.Run();
  CHECK(RacksOf(cluster, "rest") == "aaabbbd");
}

TEST_CASE("small jobs fill broken racks before whole ones") {
  TestCluster cluster(ShippedConf("default"));
  AddRacks(cluster, {2, 8, 4, 8});
  cluster.Add(Trainer("busy", 1).On("d0"));
  cluster.Add(Trainer("pair", 2));
  cluster.Add(Trainer("single", 1));
  cluster.Add(MakeJob("small").Requests("nvidia.com/gpu=1"));
  cluster.Run();
  CHECK(RacksOf(cluster, "pair") + RacksOf(cluster, "single") + RacksOf(cluster, "small") == "dddd");
}

TEST_CASE("a master counts with its workers, and a launcher stays within a hard limit") {
  TestCluster cluster(ShippedConf("default"));
  AddRacks(cluster, {3, 4});
  cluster.Add(MakeNode("x0", "64"));
  cluster.Add(Trainer("mpi", 0, NetworkTopology{})
                  .Role("launcher", 1)
                  .Role("master", 1)
                  .Requests("nvidia.com/gpu=8,cpu=2")
                  .Role("worker", 3)
                  .Requests(kWholeNode));
  CHECK(Count(cluster.Run(), "bind") == 5);
  for (const auto& [name, pod] : cluster.pods()) CHECK(pod.node.view().front() == 'b');
}

TEST_CASE("a hard gang finds its rack although an anti-affinity makes the counts too high") {
  TestCluster cluster(ShippedConf("default"));
  AddRacks(cluster, {2, 2, 2, 3});
  cluster.Add(Trainer("apart", 3, NetworkTopology{})
                  .Requests("nvidia.com/gpu=1")
                  .Label("app", "apart")
                  .EditShape([](Shape& shape) {
                    shape.anti_affinity.required = {
                        {.selector = Selector{{{.key = Symbol("app"), .values = {Symbol("apart")}}}},
                         .namespaces = {Symbol("default")},
                         .topology_key = Symbol("kubernetes.io/hostname")}};
                  }));
  cluster.Run();
  CHECK(RacksOf(cluster, "apart") == "ddd");
}

TEST_CASE("an elastic hard gang starts with its minimum, in the rack with room to grow") {
  TestCluster cluster;
  AddRacks(cluster, {2, 3});
  cluster.Add(Trainer("elastic", 4, NetworkTopology{}).Min(2));
  cluster.Run();
  CHECK(RacksOf(cluster, "elastic") == "bbb-");
}

TEST_CASE("a soft gang waits for its tier, also across a restart, and then takes more") {
  TestCluster cluster;
  AddRacks(cluster, {3, 3});
  cluster.Add(Trainer("busy", 2).On({"a0", "b0"}));
  const auto patient = [](int pods) {
    return Trainer("soft", pods, NetworkTopology{.hard = false}).Annotation("basalt.sh/topology-wait", "10m");
  };
  SECTION("when no rack could hold it, it does not wait") {
    cluster.Add(patient(4));
    CHECK(Count(cluster.Run(), "bind") == 4);
  }
  SECTION("otherwise it does") {
    cluster.Add(patient(3));
    CHECK(cluster.RunFor(absl::Minutes(9)).empty());
    CHECK_THAT(cluster.WhyPending("soft"), Contains("It waits for that until 2026-01-01T12:10:00Z"));
    cluster.Restart();
    CHECK(Count(cluster.RunFor(absl::Seconds(61)), "bind") == 3);
  }
}

TEST_CASE("preempt clears the rack that loses least, of all racks") {
  TestCluster cluster(ShippedConf("checkpoint"));
  AddRacks(cluster, std::vector<int>(12, 2));
  for (const char rack : std::string("abcdefghijlk")) {
    for (const char* index : {"0", "1"})
      cluster.Add(Trainer(absl::StrCat("low-", std::string(1, rack), index), 1)
                      .On({absl::StrCat(std::string(1, rack), index)}));
    cluster.Advance(absl::Minutes(10));
  }
  // The newest pod of all is beside an old one.
  cluster.RemoveJob("low-a0");
  cluster.Add(Trainer("new", 1).On("a0"));
  cluster.Add(Trainer("urgent", 2, NetworkTopology{}).Priority(10));
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict low-k0-0", "evict low-k1-0"});
  cluster.FinishEvictions();
  cluster.Run();
  CHECK(RacksOf(cluster, "urgent") == "kk");
}

TEST_CASE("nothing is evicted for a hard gang while each rack has a protected pod") {
  TestCluster cluster;
  AddRacks(cluster, {2, 2});
  cluster.Add(Trainer("cooling", 2).Min(1).On({"a0", "b0"}).Cooldown("5m"));
  cluster.Add(Trainer("plain", 2).Min(1).On({"a1", "b1"}));
  cluster.Add(Trainer("urgent", 2, NetworkTopology{}).Priority(10));
  CHECK(cluster.RunFor(absl::Minutes(4)).empty());
  CHECK(Count(cluster.RunFor(absl::Minutes(2)), "evict") == 2);
}

TEST_CASE("sla reserves one rack, the first to drain") {
  TestCluster cluster(ShippedConf("sla"));
  AddRacks(cluster, {2, 2});
  int index = 0;
  for (const auto& [node, hours] : std::map<std::string, int>{{"a0", 20}, {"a1", 50}, {"b0", 30}, {"b1", 40}})
    cluster.Add(Trainer(absl::StrCat("run", index++), 1).On({node}).EditPod([limit = hours](PodInfo& pod) {
      pod.run_limit = absl::Hours(limit);
    }));
  cluster.Add(
      Trainer("big", 2, NetworkTopology{.hard = GENERATE(true, false)}).EditGroup([](GroupInfo& group) {
        group.spec.annotations.Set(Symbol("sla-waiting-time"), Symbol("1m"));
      }));
  CHECK(cluster.RunFor(absl::Minutes(2)) == Lines{"hold big-0 b0", "hold big-1 b1"});
}

TEST_CASE("a replacement goes next to its peers, also after a restart") {
  TestCluster cluster(ShippedConf("default"));
  AddRacks(cluster, {2, 4});
  cluster.Add(Trainer("busy", 1).On("a0"));
  cluster.Add(
      Trainer("train", 3, GENERATE(std::optional<NetworkTopology>(), std::optional(NetworkTopology{})))
          .On({"b0", "b1", "b2"}));
  cluster.Run();
  cluster.RemoveNode("b2");
  Replace(cluster, "train-2");
  cluster.Restart();
  CHECK(cluster.Run() == Lines{"bind train-2 b3"});
}

TEST_CASE("a gang whose rack is full moves as a whole only if it would be restarted anyway") {
  TestCluster cluster;
  AddRacks(cluster, {3, 3});
  cluster.Add(Trainer("train", 3, NetworkTopology{}).On({"a0", "a1", "a2"}));
  cluster.Run();
  cluster.RemoveNode("a2");
  Replace(cluster, "train-2");
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("train"),
             Contains(R"(The leaf of its other pods, "a", has room for 0 of 1 pod.)"));
  cluster.EditGroup("train", [](GroupInfo& group) { group.spec.on_pod_loss = OnPodLoss::kRestart; });
  CHECK(cluster.Run() == Lines{"evict train-0", "evict train-1"});
  cluster.FinishAndRecreate();
  cluster.Run();
  CHECK(RacksOf(cluster, "train") == "bbb");
}

TEST_CASE("a hard job whose pods come one by one starts in the rack with most room") {
  TestCluster cluster(ShippedConf("default"));
  AddRacks(cluster, {2, 3});
  cluster.Add(Trainer("busy", 1).On("a0"));
  MakeJob job = Trainer("late", 3, NetworkTopology{}).Min(1);
  SECTION("a Job that says how many it has") {
    job.EditGroup(
        [](GroupInfo& group) { group.spec.annotations.Set(Symbol("basalt.sh/replicas"), Symbol("3")); });
  }
  SECTION("any other") {}
  cluster.AddGroup(job);
  for (const PodInfo& pod : job.BuildPods()) {
    cluster.AddPod(pod);
    cluster.Run();
  }
  CHECK(RacksOf(cluster, "late") == "bbb");
}

TEST_CASE("a head starts in the rack that has the GPUs for its workers") {
  TestCluster cluster(ShippedConf("default"));
  AddRacks(cluster, {3, 2, 3});
  cluster.Add(Trainer("busy", 4).On({"a0", "a1", "c0", "c1"}));
  cluster.Add(MakeJob("head").EditGroup([](GroupInfo& group) {
    group.spec.topology = NetworkTopology{};
    group.spec.min_resources = Resources{{ResourceName("nvidia.com/gpu"), 16}};
  }));
  cluster.Run();
  CHECK(RacksOf(cluster, "head") == "b");
}

TEST_CASE("neighbouring ranks are neighbours after an eviction too") {
  TestCluster cluster(ShippedConf("gpu-cluster"));
  AddRacks(cluster, {2, 2});
  cluster.Add(Trainer("low", 2).On({"a1", "b0"}));
  cluster.Add(Trainer("urgent", 4,
                      GENERATE(std::optional<NetworkTopology>(), std::optional(NetworkTopology{.tier = 2})))
                  .Priority(10));
  cluster.Run();
  cluster.FinishEvictions();
  cluster.Run();
  CHECK(RacksOf(cluster, "urgent") == "aabb");
}

TEST_CASE("a wait for a tier ends on time although sla has reserved a rack") {
  TestCluster cluster(ShippedConf("gpu-cluster"));
  AddRacks(cluster, {2, 2});
  cluster.Add(Trainer("busy", 2).On({"a0", "b0"}).Preemptable("false"));
  cluster.Add(
      Trainer("soft", 2, NetworkTopology{.hard = false}).Annotation("basalt.sh/topology-wait", "90m"));
  CHECK(Count(cluster.RunFor(absl::Minutes(89)), "hold") == 2);
  CHECK(Count(cluster.RunFor(absl::Minutes(2)), "bind") == 2);
}

TEST_CASE("a replacement waits, and evicts nobody, while its peers are in no rack") {
  TestCluster cluster;
  AddRacks(cluster, {2, 2});
  cluster.Add(Trainer("low", 2).On({"b0", "b1"}));
  cluster.Add(Trainer("train", 2, NetworkTopology{.tier = 1}).Priority(10).On({"a0", "a1"}));
  cluster.Run();
  for (const char* name : {"a0", "a1"}) cluster.Add(GpuNode(name));
  Replace(cluster, "train-0");
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("train"), Contains("the pods that it must join are in no network domain"));
  AddRacks(cluster, {2});
  CHECK(cluster.Run() == Lines{"bind train-0 a0"});
}

TEST_CASE("a hard gang that no rack could ever hold says so") {
  TestCluster cluster;
  AddRacks(cluster, {2, 2});
  cluster.Add(Trainer("big", 3, NetworkTopology{}));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("big"),
             Contains("Even when empty, the largest leaf has room for 2 of 3 pods."));
}

TEST_CASE("a refused bind is not sent again to a node that has gone and come back") {
  TestCluster cluster;
  AddRacks(cluster, {2, 3});
  cluster.Add(Trainer("train", 2, NetworkTopology{}));
  cluster.refused_binds = {"train-1"};
  cluster.Run();
  for (const char* name : {"a0", "a1"}) cluster.RemoveNode(name);
  cluster.refused_binds.clear();
  Replace(cluster, "train-0");
  cluster.Run();
  AddRacks(cluster, {2});
  cluster.RunFor(absl::Minutes(2));
  CHECK(RacksOf(cluster, "train") == "bb");
}

TEST_CASE("GPUs are packed under the built-in conf, and other pods keep off GPU nodes") {
  TestCluster cluster(ShippedConf("default"));
  for (const char* name : {"g0", "g1"}) cluster.Add(GpuNode(name));
  cluster.Add(MakeNode("small", "4"));
  const std::string requests =
      absl::StrCat("nvidia.com/gpu=1,cpu=", GENERATE(1, 8), ",memory=", GENERATE("1Gi", "8Gi"));
  cluster.Add(MakeJob("plain").Cpu("3"));
  for (int index = 0; index < 8; ++index) cluster.Add(MakeJob(absl::StrCat("one", index)).Requests(requests));
  cluster.Run();
  for (const auto& [name, pod] : cluster.pods())
    CHECK(pod.node.view() == (name == "plain-0" ? "small" : "g0"));
}

}  // namespace basalt::test
