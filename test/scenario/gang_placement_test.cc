// Gangs that the first greedy attempt does not place.
#include <random>

#include "absl/strings/str_cat.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

// Makes the latest set of pods require the zone of the pods with the label `app=g`.
MakeJob InZoneOfGang(MakeJob job) {
  return job.EditShape([](Shape& shape) {
    shape.affinity.required = {{.selector = Selector{{{.key = Symbol("app"), .values = {Symbol("g")}}}},
                                .namespaces = {Symbol("default")},
                                .topology_key = Symbol("zone")}};
  });
}

MakeJob ZoneGang(int pods) { return InZoneOfGang(MakeJob("g", pods).Cpu("4").Label("app", "g")); }

// Nodes of 4 CPUs, named a0, a1 and so on.
void AddZone(TestCluster& cluster, const std::string& zone, int nodes) {
  for (int i = 0; i < nodes; ++i) cluster.Add(MakeNode(absl::StrCat(zone, i), "4").Label("zone", zone));
}

}  // namespace

TEST_CASE("a gang with an affinity to itself goes to a zone that has nodes for all of it") {
  TestCluster cluster(ShippedConf(GENERATE("default", "cooldown", "checkpoint", "capacity", "sla")));
  AddZone(cluster, "a", 1);
  AddZone(cluster, "b", 2);
  cluster.Add(ZoneGang(2).MinResources("cpu=8"));
  CHECK(cluster.Run() == Lines{"bind g-0 b0", "bind g-1 b1"});
}

TEST_CASE("workers with an affinity to their server take it to a zone that has nodes for them") {
  TestCluster cluster;
  AddZone(cluster, "a", 2);
  AddZone(cluster, "b", 3);
  cluster.Add(InZoneOfGang(MakeJob("g").Role("ps", 1).Cpu("4").Label("app", "g").Role("w", 2).Cpu("4")));
  CHECK(cluster.Run() == Lines{"bind g-ps-0 b0", "bind g-w-0 b1", "bind g-w-1 b2"});
}

TEST_CASE("each role that requires its own kind gets a zone, and leaves other zones to the rest") {
  TestCluster cluster;
  AddZone(cluster, "a", 1);
  AddZone(cluster, "b", 3);
  AddZone(cluster, "c", 2);
  const bool evicts = GENERATE(false, true);
  if (evicts) cluster.Add(MakeJob("low", 6).Min(1).Cpu("4").On({"a0", "b0", "b1", "b2", "c0", "c1"}));
  MakeJob job = MakeJob("g").Priority(9).Role("any", 1).Cpu("4");
  for (const auto& [role, pods] : {std::pair("x", 2), std::pair("y", 3)}) {
    job.Role(role, pods).Cpu("4").Label("app", role).EditShape([app = Symbol(role)](Shape& shape) {
      shape.affinity.required = {{.selector = Selector{{{.key = Symbol("app"), .values = {app}}}},
                                  .namespaces = {Symbol("default")},
                                  .topology_key = Symbol("zone")}};
    });
  }
  cluster.Add(job);
  cluster.Run();
  cluster.FinishEvictions();
  cluster.Run();
  CHECK(cluster.pod("g-any-0").node.view() == "a0");
  CHECK(cluster.pod("g-x-0").node.view().front() == 'c');
  CHECK(cluster.pod("g-y-0").node.view().front() == 'b');
}

TEST_CASE("an overdue gang has the zone drained that is free soonest") {
  TestCluster cluster(ShippedConf("sla"));
  AddZone(cluster, "a", 2);
  AddZone(cluster, "b", 2);
  cluster.Add(MakeJob("slow").On("a1").EditPod([](PodInfo& pod) { pod.run_limit = absl::Hours(20); }));
  cluster.Add(
      MakeJob("quick", 2).On({"b0", "b1"}).EditPod([](PodInfo& pod) { pod.run_limit = absl::Hours(2); }));
  cluster.Add(ZoneGang(2));
  CHECK(cluster.RunFor(absl::Hours(1)) == Lines{"hold g-0 b0", "hold g-1 b1"});
}

TEST_CASE("a gang for which no zone is large enough starts when one is") {
  TestCluster cluster;
  AddZone(cluster, "a", 1);
  AddZone(cluster, "b", 2);
  cluster.Add(MakeJob("other").On("b1"));
  cluster.Add(ZoneGang(2));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("g"), Contains("didn't match pod affinity rules"));
  cluster.RemoveJob("other");
  CHECK(cluster.Run() == Lines{"bind g-0 b0", "bind g-1 b1"});
}

TEST_CASE("a gang evicts in the zone where that costs least, and not at all if a zone is free") {
  TestCluster cluster;
  AddZone(cluster, "a", 2);
  AddZone(cluster, "b", 2);
  cluster.Add(MakeJob("old").Cpu("4").On("a1"));
  cluster.Advance(absl::Hours(1));

  SECTION("one is free") {
    cluster.Add(ZoneGang(2).Priority(9));
    CHECK(cluster.Run() == Lines{"bind g-0 b0", "bind g-1 b1"});
  }
  SECTION("one has only new pods") {
    cluster.Add(MakeJob("new0").Cpu("4").On("b0"));
    cluster.Add(MakeJob("new1").Cpu("4").On("b1"));
    cluster.Advance(absl::Minutes(1));
    cluster.Add(ZoneGang(2).Priority(9));
    CHECK(cluster.Run() == Lines{"evict new0-0", "evict new1-0", "hold g-0 b0", "hold g-1 b1"});
    cluster.FinishEvictions();
    CHECK(cluster.Run() == Lines{"bind g-0 b0", "bind g-1 b1"});
  }
}

TEST_CASE("an overdue gang has a zone drained that is large enough") {
  TestCluster cluster(ShippedConf("sla"));
  AddZone(cluster, "a", 1);
  AddZone(cluster, "b", 2);
  cluster.Add(MakeJob("other", 2).On({"b0", "b1"}));
  cluster.Add(ZoneGang(2));
  CHECK(cluster.RunFor(absl::Hours(1)) == Lines{"hold g-0 b0", "hold g-1 b1"});
  cluster.RemoveJob("other");
  CHECK(cluster.Run() == Lines{"bind g-0 b0", "bind g-1 b1"});
}

TEST_CASE("a gang that fits in only one way gets it, by evicting too") {
  TestCluster cluster;
  cluster.Add(MakeNode("n0", "32"));
  cluster.Add(MakeNode("n1", "64"));
  const bool evicts = GENERATE(false, true);
  if (evicts) cluster.Add(MakeJob("low", 2).Cpu("30").On({"n0", "n1"}));
  cluster.Add(MakeJob("g").Priority(9).Role("a", 2).Cpu("24").Role("b", 3).Cpu("16"));
  CHECK(Count(cluster.Run(), "evict") == (evicts ? 2 : 0));
  cluster.FinishEvictions();
  cluster.Run();
  CHECK(cluster.pod("g-a-0").node.view() == "n1");
  CHECK(cluster.pod("g-a-1").node.view() == "n1");
}

TEST_CASE("a random gang of several shapes starts on nodes that were cut to its size") {
  std::mt19937 random(GENERATE(range(0U, 300U)));
  const auto between = [&random](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  struct Role {
    int cpu;
    int gpus;
    int pods = 0;
  };
  std::vector<Role> roles(between(2, 4));
  for (Role& role : roles) role = {between(2, 24), between(0, 4)};

  TestCluster cluster;
  int pods = 0;
  for (int node = between(2, 8); node > 0; --node) {
    int cpu = between(0, 1);
    int gpus = 0;
    for (int pod = between(1, 4); pod > 0; --pod, ++pods) {
      Role& role = roles[random() % roles.size()];
      ++role.pods;
      cpu += role.cpu;
      gpus += role.gpus;
    }
    cluster.Add(MakeNode(absl::StrCat("n", node), absl::StrCat(cpu)).With(absl::StrCat(kGpu, "=", gpus)));
  }
  MakeJob job("g");
  for (const Role& role : roles) {
    job.Role(absl::StrCat("r", &role - roles.data()), role.pods)
        .Requests(absl::StrCat("cpu=", role.cpu, ",", kGpu, "=", role.gpus));
  }
  cluster.Add(job);
  CHECK(Count(cluster.Run(), "bind") == pods);
}

}  // namespace basalt::test
