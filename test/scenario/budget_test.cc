#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

// Four pods of `web` fill n1.
struct Budgeted {
  Budgeted() {
    cluster.Add(MakeNode("n1", "4"));
    cluster.Add(MakeJob("web", 4).Min(1).Label("app", "web").On("n1"));
  }

  int EvictionsFor(const char* name, int pods) {
    cluster.Add(budget);
    cluster.Add(MakeJob(name, pods).Priority(9));
    return Count(cluster.Run(), "evict");
  }

  TestCluster cluster{ShippedConf("checkpoint")};
  BudgetInfo budget{.ns = Symbol("default"),
                    .name = Symbol("web"),
                    .selector = Selector{{{Symbol("app"), Requirement::Operator::kIn, {Symbol("web")}}}},
                    .allowed = 2,
                    .healthy = 4};
};

}  // namespace

TEST_CASE_METHOD(Budgeted, "a budget limits one claim's victims") {
  CHECK(EvictionsFor("large", 3) == 0);
  CHECK(EvictionsFor("small", 2) == 2);
}

TEST_CASE_METHOD(Budgeted, "a status that lags does not allow a pod twice") {
  CHECK(EvictionsFor("first", 2) == 2);
  CHECK(EvictionsFor("second", 1) == 0);
  cluster.FinishEvictions();
  cluster.Restart();
  CHECK(Count(cluster.Run(), "evict") == 0);
  CHECK_THAT(cluster.WhyPending("second"), Contains("2 pods are protected by a disruption budget"));

  budget.allowed = 1;
  budget.healthy = 2;
  cluster.Add(budget);
  CHECK(Count(cluster.Run(), "evict") == 1);
}

TEST_CASE_METHOD(Budgeted, "a status that has seen a terminating pod does not charge it again") {
  cluster.Terminate("web-3");
  budget.allowed = 1;
  budget.healthy = 3;
  CHECK(EvictionsFor("urgent", 2) == 1);
}

TEST_CASE_METHOD(Budgeted, "a gang that a budget would cut short is left whole") {
  cluster.EditGroup("web", [](GroupInfo& group) { group.spec.min_member = 4; });
  CHECK(EvictionsFor("urgent", 1) == 0);
}

TEST_CASE_METHOD(Budgeted, "selectors have Kubernetes' meaning") {
  budget.allowed = 0;
  int evictions = 1;
  SECTION("an empty one covers every pod") {
    budget.selector = Selector{};
    evictions = 0;
  }
  SECTION("a missing one covers none") { budget.selector.reset(); }
  SECTION("another namespace's covers none") { budget.ns = Symbol("other"); }
  SECTION("AlwaysAllow lets an unready pod go") {
    budget.unready_may_go = true;
    cluster.EditPod("web-1", [](PodInfo& pod) { pod.ready = false; });
  }
  CHECK(EvictionsFor("urgent", 1) == evictions);
}

TEST_CASE_METHOD(Budgeted, "a victim that is saving is charged once") {
  budget.allowed = 1;
  cluster.EditGroup(
      "web", [](GroupInfo& group) { group.spec.annotations = {{"basalt.sh/checkpoint-grace", "1m"}}; });
  CHECK(EvictionsFor("first", 1) == 0);
  CHECK(EvictionsFor("second", 1) == 0);
  CHECK(Only(cluster.RunFor(absl::Minutes(5)), "evict") == Lines{"evict web-3"});
}

TEST_CASE_METHOD(Budgeted, "without pdb, a pod whose budget is spent goes only when nothing else will do") {
  cluster.SetConf(ShippedConf("cooldown"));
  const char* node = GENERATE("n1", "n2");
  cluster.Add(MakeNode(node, node == std::string("n1") ? "5" : "1"));
  cluster.Add(MakeJob("other").Priority(5).On(node));
  const auto [allowed, pods, victims] =
      GENERATE(table<int, int, Lines>({{0, 1, {"evict other-0"}},
                                       {1, 1, {"evict web-3"}},
                                       {1, 2, {"evict other-0", "evict web-3"}},
                                       {0, 2, {"evict other-0", "evict web-3"}}}));
  budget.allowed = allowed;
  cluster.Add(budget);
  cluster.Add(MakeJob("urgent", pods).Priority(9));
  CHECK(Only(cluster.Run(), "evict") == victims);
}

TEST_CASE_METHOD(Budgeted,
                 "without pdb, one pod's victims do not overspend a budget while there are others") {
  cluster.SetConf(ShippedConf("cooldown"));
  cluster.Add(MakeNode("n1", "5"));
  cluster.Add(MakeJob("other").Priority(5).On("n1"));
  budget.allowed = 1;
  cluster.Add(budget);
  cluster.Add(MakeJob("urgent").Cpu("2").Priority(9));
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict other-0", "evict web-3"});
}

TEST_CASE_METHOD(Budgeted, "without pdb, a gang on many nodes that a budget would cut short goes last") {
  cluster.SetConf(ShippedConf("cooldown"));
  std::vector<std::string> nodes;
  for (int i = 0; i < 40; ++i) cluster.Add(MakeNode(nodes.emplace_back("m" + std::to_string(i)), "1"));
  cluster.RemoveJob("web");
  cluster.Add(MakeJob("web", 40).Label("app", "web").On(nodes));
  cluster.Add(MakeJob("other").Cpu("4").Priority(5).On("n1"));
  budget.healthy = 40;
  CHECK(EvictionsFor("urgent", 1) == 1);
}

TEST_CASE_METHOD(Budgeted, "the shipped confs for shared clusters keep within budgets") {
  cluster.SetConf(ShippedConf(GENERATE("capacity", "checkpoint", "gpu-cluster")));
  cluster.Add(
      MakeQueue("default").Edit([](QueueInfo& queue) { queue.deserved.Set(ResourceName::Cpu(), 4000); }));
  budget.allowed = GENERATE(0, 1);
  CHECK(EvictionsFor("urgent", 1) == budget.allowed);
}

}  // namespace basalt::test
