// The resources that a controller keeps for its pods while it replaces them, as in a redeploy.
#include "scheduler/model/slots_to_keep.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

// The pod `job-0` of one CPU runs on a node of four.
struct OnePodToReplace {
  OnePodToReplace() {
    cluster.Add(MakeNode("n1", "4"));
    cluster.Add(MakeJob("job").On("n1"));
    cluster.Run();
  }

  void Keep(const std::string& pod, absl::string_view requests = "cpu=1,pods=1") {
    cluster.EditGroup("job", [&](GroupInfo& group) {
      group.spec.annotations.Set(Symbol(kKeptRoomKey), Symbol("[]"));
      group.spec.kept_slots = {{pod, Symbol("n1"), Amounts(requests)}};
    });
  }

  // In millicores, once a session has passed. The node and the queue must agree.
  Amount Taken() {
    cluster.Run();
    const Cluster& state = cluster.cache().cluster();
    const Amount on_node = state.FindNode(Symbol("n1"))->usage.Taken(ResourceName::Cpu(), Horizon::kSoon);
    CHECK(state.FindQueue(Symbol("default"))->usage.Taken(ResourceName::Cpu(), Horizon::kSoon) == on_node);
    return on_node;
  }

  TestCluster cluster;
};

}  // namespace

TEST_CASE_METHOD(OnePodToReplace,
                 "a kept slot counts exactly once, from its pod's end to the replacement's bind") {
  Keep("job-0");
  CHECK(Taken() == 1000);
  cluster.RemovePod("job-0");
  if (GENERATE(false, true)) cluster.Restart();
  CHECK(Taken() == 1000);
  cluster.Add(MakeJob("other").Cpu("4"));
  CHECK(cluster.Run().empty());

  SECTION("the replacement comes") {
    cluster.AddPods(MakeJob("job"));
    CHECK(cluster.Run() == Lines{"bind job-0 n1"});
    CHECK(Taken() == 1000);
  }
  SECTION("it is kept no longer") {
    cluster.EditGroup("job", [](GroupInfo& group) { group.spec.kept_slots.clear(); });
    CHECK(cluster.Run() == Lines{"bind other-0 n1"});
  }
}

TEST_CASE_METHOD(OnePodToReplace, "a slot stays kept while a larger replacement does not fit") {
  cluster.Add(MakeJob("neighbour").Cpu("3").On("n1"));
  Keep("job-0");
  cluster.RemovePod("job-0");
  cluster.AddPods(MakeJob("job").Cpu("2"));
  cluster.Add(MakeJob("other"));
  CHECK(cluster.Run().empty());
  CHECK(Taken() == 4000);

  cluster.RemoveJob("neighbour");
  CHECK(cluster.Run() == Lines{"bind job-0 n1", "bind other-0 n1"});
  CHECK(Taken() == 3000);
}

TEST_CASE_METHOD(OnePodToReplace, "no slot is kept that the job did not have") {
  SECTION("another pod's") { Keep("job-1"); }
  SECTION("a larger one") { Keep("job-0", "cpu=2,pods=1"); }
  cluster.RemovePod("job-0");
  CHECK(Taken() == 0);
}

TEST_CASE_METHOD(OnePodToReplace, "a victim's slot is its preemptor's") {
  Keep("job-0");
  cluster.Add(MakeJob("urgent").Cpu("4").Priority(9));
  REQUIRE(cluster.Run() == Lines{"evict job-0", "hold urgent-0 n1"});
  cluster.FinishEvictions();
  CHECK(cluster.Run() == Lines{"bind urgent-0 n1"});
}

}  // namespace basalt::test
