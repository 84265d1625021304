#pragma once

#include <cstdint>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "scheduler/model/cluster.h"
#include "scheduler/model/selector_index.h"

namespace basalt {

// Says how many more evictions the PodDisruptionBudgets allow, without reading all budgets or all pods.
//
// A budget's status lags behind Basalt's own decisions. So what it allows is lowered by the pods that it
// counts as healthy and that are no longer, or are about not to be: with 2 allowed and 5 healthy in the
// status, and 4 healthy here, one more may go.
//
// Until it is asked about a namespace that has a budget, it keeps nothing.
class BudgetCounter {
 public:
  static constexpr const char* kKind = "PodDisruptionBudget";
  static constexpr int32_t kNoLimit = std::numeric_limits<int32_t>::max();

  // Its owner passes on what it sees as a `ClusterObserver`: +1 for an addition, -1 for a removal.
  void CountTask(const Task& task, int sign);

  // The least that a budget which covers the task has left, and never negative. A budget that could lose all
  // its pods sets no limit.
  int32_t DisruptionsAllowed(const Cluster& cluster, const Task& task);

 private:
  // The pods on nodes that one budget's selector matches.
  struct Covered {
    void Count(const Task& task, int sign);
    int32_t Left(const BudgetInfo& budget) const;

    Symbol name;
    Selector selector;
    bool counted = false;  // The pods are counted when it is first asked for, and followed from then on.
    int32_t healthy = 0;
    int32_t chosen = 0;  // Victims that the API server does not know of.
    int32_t terminating = 0;
  };

  using Tasks = absl::flat_hash_set<const Task*>;
  using TasksByValue = absl::flat_hash_map<Symbol, Tasks>;

  struct Namespace {
    bool empty() const { return tasks.empty() && budgets.empty(); }
    const TasksByValue& TasksWithKey(const Symbol& key);
    void CountFromScratch(Covered& covered);

    Tasks tasks;
    absl::flat_hash_map<Symbol, TasksByValue> tasks_by_key;  // For the label keys that budgets have named.
    absl::node_hash_map<Symbol, Covered> budgets;
    SelectorIndex<Covered> budgets_by_label;
  };

  void Start(const Cluster& cluster);
  void Follow(const BudgetInfo& budget);
  void ForgetRemoved(const Budgets& store);

  bool started_ = false;
  uint64_t store_version_ = 0;
  size_t followed_ = 0;  // How many budgets the namespaces have, removed ones included.
  absl::node_hash_map<Symbol, Namespace> namespaces_;
};

}  // namespace basalt
