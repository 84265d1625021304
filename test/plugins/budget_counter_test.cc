#include "plugins/constraints/budget_counter.h"

#include <catch2/catch.hpp>
#include <random>

#include "absl/strings/str_cat.h"
#include "scheduler/cache/cache.h"
#include "test/support/builders.h"

namespace basalt::test {
namespace {

// Reads every budget and every pod.
int32_t PlainDisruptionsAllowed(const Cluster& cluster, const Task& asked) {
  int32_t least = BudgetCounter::kNoLimit;
  for (const auto& [name, budget] : cluster.Store<Budgets>().In(asked.pod.ns)) {
    if (!budget.selector || !budget.selector->Matches(asked.pod.labels)) continue;
    int32_t healthy = 0;
    for (const Task* task : asked.node->tasks) {
      const bool covered = task->pod.ns == budget.ns && budget.selector->Matches(task->pod.labels);
      healthy += covered && task->pod.ready ? 1 : 0;
    }
    const int32_t left = std::max(0, budget.allowed - std::max(0, budget.healthy - healthy));
    if (left == 0 || left < healthy) least = std::min(least, left);
  }
  return least;
}

// Pods and budgets come, change and go on one node.
class BudgetChurn final : public ClusterObserver {
 public:
  explicit BudgetChurn(uint32_t seed) : random_(seed) {
    cache.PutNode(MakeNode("n1", "99").info);
    cache.cluster().SetObservers({this});
  }

  void Stir() {
    const Symbol ns = Any("ns", 2);
    const int dice = Below(10);
    if (dice < 4) {
      PodInfo pod = MakeJob("job").On("n1").BuildPods().front();
      pod.uid = pod.name = Any("pod", 20).str();
      pod.ns = ns;
      pod.ready = Below(4) > 0;
      for (int labels = Below(3); labels > 0; --labels) pod.labels.Set(Any("key", 2), Any("value", 2));
      cache.PutPod(pod);
    } else if (dice < 5) {
      cache.RemovePod(Any("pod", 20).view());
    } else if (dice < 7) {
      cache.ChangeStores().Edit<Budgets>().Put({ns, Any("budget", 4), AnySelector(), Below(4), Below(5)});
    } else {
      cache.ChangeStores().Edit<Budgets>().Remove(ns, Any("budget", 4));
    }
  }

  void OnTaskAdded(const Cluster& /*cluster*/, const Task& task) override { counter.CountTask(task, +1); }
  void OnTaskRemoved(const Cluster& /*cluster*/, const Task& task) override { counter.CountTask(task, -1); }

  Cache cache;
  BudgetCounter counter;

 private:
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  Symbol Any(const char* prefix, int choices) { return Symbol(absl::StrCat(prefix, Below(choices))); }

  std::optional<Selector> AnySelector() {
    if (Below(8) == 0) return std::nullopt;
    Selector selector;
    for (int terms = Below(3); terms > 0; --terms) {
      const auto op = Below(4) == 0 ? Requirement::Operator::kNotIn : Requirement::Operator::kIn;
      selector.requirements.push_back({Any("key", 2), op, {Any("value", 2), Any("value", 2)}});
    }
    return selector;
  }

  std::mt19937 random_;
};

}  // namespace

TEST_CASE("the indexed budgets allow what the plain computation allows") {
  BudgetChurn churn(GENERATE(range(0U, 20U)));
  const Cluster& cluster = churn.cache.cluster();
  for (int step = 0; step < 100; ++step) {
    for (int changes = 0; changes < 3; ++changes) churn.Stir();
    for (const Task* task : cluster.FindNode(Symbol("n1"))->tasks)
      REQUIRE(churn.counter.DisruptionsAllowed(cluster, *task) == PlainDisruptionsAllowed(cluster, *task));
  }
}

}  // namespace basalt::test
