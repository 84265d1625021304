// nodegroup and resource-strategy-fit.
#include "absl/strings/str_cat.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

std::string WithOnly(absl::string_view plugin) {
  return absl::StrCat("actions: allocate\ntiers:\n- plugins:\n  - ", plugin);
}

struct GroupedNodes {
  GroupedNodes() {
    for (const char* name : {"a", "b", "c"})
      cluster.Add(MakeNode(name, "2").Label("volcano.sh/nodegroup-name", name));
    cluster.Add(MakeNode("plain", "2"));
  }

  // The nodes that 1-CPU pods go to, one after the other, until one finds none.
  std::string Fill() {
    cluster.Add(MakeQueue("default").Edit([this](QueueInfo& queue) { queue.node_groups = rules; }));
    std::string nodes;
    for (int i = 0;; ++i) {
      cluster.Add(MakeJob(absl::StrCat("j", i)));
      if (cluster.Run().empty()) return nodes;
      nodes += cluster.pod(absl::StrCat("j", i, "-0")).node.view().front();
    }
  }

  TestCluster cluster{WithOnly("name: nodegroup")};
  NodeGroupRules rules;
  const Symbol a{"a"};
  const Symbol b{"b"};
  const Symbol c{"c"};
};

}  // namespace

TEST_CASE_METHOD(GroupedNodes, "a queue's pods go to its node groups") {
  SECTION("preferred ones first, and avoided ones last") {
    rules = {.required = {b, c}, .preferred = {c}, .avoided = {a}};
    CHECK(Fill() == "ccbbaa");
  }
  SECTION("never a forbidden one") {
    rules = {.required = {a, b}, .forbidden = {a}};
    CHECK(Fill() == "bb");
    CHECK_THAT(cluster.WhyPending("j2"), Contains("2 node(s) didn't match the queue's node group affinity"));
  }
  SECTION("in the order of preference, if the conf says so") {
    cluster.SetConf(WithOnly("{name: nodegroup, arguments: {enablePreferredOrder: true}}"));
    rules = {.preferred = {c, a, b}};
    CHECK(Fill() == "ccaabb");
  }
  SECTION("with no affinity, nowhere") { CHECK(Fill().empty()); }
  SECTION("or to nodes in no group, unless the conf is strict") {
    cluster.SetConf(WithOnly("{name: nodegroup, arguments: {strict: false}}"));
    CHECK(Fill() == "pp");
  }
  SECTION("or where an ancestor's go") {
    cluster.SetConf(WithOnly("{name: nodegroup, enableHierarchy: true}"));
    cluster.Add(MakeQueue("root").Edit([this](QueueInfo& queue) { queue.node_groups.required = {c}; }));
    CHECK(Fill() == "cc");
  }
}

TEST_CASE_METHOD(GroupedNodes, "a queue stays within its limit for a node group") {
  rules = {.required = {a, b}, .limits = {{a, MakeQueue("").Capability("cpu=1").info.capability}}};
  CHECK(Fill() == "abb");
  CHECK_THAT(cluster.WhyPending("j3"), Contains("where the queue is at its limit"));
  SECTION("until a pod ends") { cluster.RemoveJob("j0"); }
  SECTION("or its job moves to another queue") {
    cluster.EditGroup("j0", [](GroupInfo& group) { group.spec.queue = Symbol("other"); });
    cluster.Add(MakeQueue("other"));
  }
  CHECK(cluster.Run() == Lines{"bind j3-0 a"});
}

TEST_CASE("resource-strategy-fit packs some resources and spreads others") {
  TestCluster cluster(WithOnly(R"(name: resource-strategy-fit
    arguments:
      resources:
        "nvidia.com/*": {type: MostAllocated, weight: 3}
        nvidia.com/spread: {type: LeastAllocated, weight: 3}
        cpu: {type: LeastAllocated})"));
  for (const char* name : {"busy", "idle"})
    cluster.Add(MakeNode(name, "8").With("nvidia.com/gpu=4,nvidia.com/spread=4"));
  cluster.Add(MakeJob("old").Requests("cpu=4,nvidia.com/gpu=2,nvidia.com/spread=2").On("busy"));
  MakeJob job("job");
  std::string node = "idle";
  SECTION("cpu is spread") {}
  SECTION("a prefix packs GPUs") {
    job.Requests("cpu=1,nvidia.com/gpu=1");
    node = "busy";
  }
  SECTION("an exact name beats a prefix") { job.Requests("nvidia.com/spread=1"); }
  SECTION("a pod's annotations replace the conf's strategies") {
    job.Annotation("volcano.sh/resource-strategy-scoring-type", "MostAllocated")
        .Annotation("volcano.sh/resource-strategy-weight", R"({"cpu": 2})");
    node = "busy";
  }
  cluster.Add(job);
  CHECK(cluster.Run() == Lines{"bind job-0 " + node});
  CHECK(cluster.TakeNotices().empty());

  cluster.Add(MakeJob("typo")
                  .Annotation("volcano.sh/resource-strategy-scoring-type", "MostAllocated")
                  .Annotation("volcano.sh/resource-strategy-weight", "{cpu"));
  CHECK(cluster.Run() == Lines{"bind typo-0 idle"});
  CHECK_THAT(cluster.TakeNotices().at(0),
             Contains("volcano.sh/resource-strategy-weight: \"{cpu\" is not a JSON map"));
}

TEST_CASE("resource-strategy-fit keeps other pods from using up GPU nodes") {
  TestCluster cluster;
  cluster.Add(MakeNode("gpu", "8").With("nvidia.com/gpu=2"));
  SECTION("sra sends them elsewhere first") {
    cluster.SetConf(WithOnly(R"(name: resource-strategy-fit
    arguments: {sra: {enable: true, resources: nvidia.com/gpu, weight: 10}})"));
    cluster.Add(MakeNode("small", "2"));
    cluster.Add(MakeJob("job"));
    CHECK(cluster.Run() == Lines{"bind job-0 small"});
  }
  SECTION("proportional keeps CPUs for each idle GPU") {
    cluster.SetConf(WithOnly(R"(name: resource-strategy-fit
    arguments: {proportional: {enable: true, resources: nvidia.com/gpu, resourceProportion: {nvidia.com/gpu.cpu: 3}}})"));
    cluster.Add(MakeJob("job", 8).Min(1));
    CHECK(Count(cluster.Run(), "bind") == 2);
    CHECK_THAT(cluster.WhyPending("job"), Contains("kept their cpu and memory for idle nvidia.com/gpu"));
    cluster.Add(MakeJob("train").Requests("cpu=1,nvidia.com/gpu=1"));
    CHECK(Count(cluster.Run(), "bind") == 3);
  }
}

}  // namespace basalt::test
