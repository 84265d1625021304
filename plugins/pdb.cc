// Keeps evictions within the PodDisruptionBudgets.
//
// A budget's status lags behind Basalt's own decisions. So what it allows is lowered by the pods that it
// counts as healthy and that are no longer, or are about not to be: with 2 allowed and 5 healthy in the
// status, and 4 healthy here, one more may go.
#include <algorithm>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

// The pods on nodes that one selector matches.
struct Covered {
  void Count(const Task& task, int sign) {
    if (!selector.Matches(task.pod.labels) || task.assumed() || task.state == TaskState::kNominated) return;
    if (task.assigned()) {
      healthy += task.pod.ready ? sign : 0;
    } else {
      (task.pod.deletion_deadline == kNever ? chosen : terminating) += sign;
    }
  }

  Selector selector;
  int healthy = 0;
  int chosen = 0;  // Victims that the API server does not know of.
  int terminating = 0;
};

class DisruptionBudgets final : public Plugin, public EvictionGuard, public ClusterObserver {
 public:
  std::vector<Input> Needs() const override { return {{kind_}}; }

  Verdict MayEvict(const SessionView& session, const Task& victim) const override {
    if (victim.assumed()) return Verdict::Allow();
    if (!session.cluster.stores().IsReadable(kind_))
      return Verdict::Deny("under disruption budgets that Basalt may not read");
    for (const auto& [name, budget] : session.cluster.Store<Budgets>().In(victim.pod.ns)) {
      if (!budget.selector || !budget.selector->Matches(victim.pod.labels)) continue;
      if (budget.unready_may_go && !victim.pod.ready) continue;
      if (Left(budget, CoveredBy(session.cluster, budget)) <= 0) {
        return Verdict::Deny("protected by a disruption budget");
      }
    }
    return Verdict::Allow();
  }

  void OnTaskAdded(const Cluster& /*cluster*/, const Task& task) override { Count(task, +1); }
  void OnTaskRemoved(const Cluster& cluster, const Task& task) override {
    // A count must not outlive its budget, or a cluster with churn would collect them for ever.
    if (const auto counts = covered_.find(task.pod.ns); counts != covered_.end()) {
      const auto& budgets = cluster.Store<Budgets>().In(task.pod.ns);
      absl::erase_if(counts->second, [&](const auto& entry) { return !budgets.contains(entry.first); });
      if (counts->second.empty()) covered_.erase(counts);
    }
    Count(task, -1);
  }

 private:
  static int Left(const BudgetInfo& budget, const Covered& covered) {
    // A status that counts no healthy pods cannot show whether it has seen the terminating ones.
    const int unseen = covered.chosen + (budget.healthy == 0 ? covered.terminating : 0);
    return budget.allowed - std::max(unseen, budget.healthy - covered.healthy);
  }

  void Count(const Task& task, int sign) {
    const auto counts = covered_.find(task.pod.ns);
    if (counts == covered_.end()) return;
    for (auto& [name, covered] : counts->second) covered.Count(task, sign);
  }

  // Counted when it is first asked for, and kept up to date from then on.
  const Covered& CoveredBy(const Cluster& cluster, const BudgetInfo& budget) const {
    const auto [entry, is_new] = covered_[budget.ns].try_emplace(budget.name);
    Covered& covered = entry->second;
    if (!is_new && covered.selector == *budget.selector) return covered;
    covered = {.selector = *budget.selector};
    for (const auto& node : cluster.nodes()) {
      for (const Task* task : node->tasks) {
        if (node->present && task->pod.ns == budget.ns) covered.Count(*task, +1);
      }
    }
    return covered;
  }

  const std::string kind_ = "PodDisruptionBudget";
  mutable absl::flat_hash_map<Symbol, absl::btree_map<Symbol, Covered>> covered_;  // By namespace and name.
};

BASALT_REGISTER_PLUGIN("pdb", DisruptionBudgets);

}  // namespace
}  // namespace basalt
