// Keeps evictions within the PodDisruptionBudgets.
#include "plugins/constraints/budget_counter.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

class DisruptionBudgets final : public Plugin, public EvictionGuard, public ClusterObserver {
 public:
  std::vector<Input> Needs() const override { return {{kind_}}; }

  Verdict MayEvict(const SessionView& session, const Task& victim) const override {
    if (victim.assumed()) return Verdict::Allow();
    if (!session.cluster.stores().IsReadable(kind_))
      return Verdict::Deny("under disruption budgets that Basalt may not read");
    return counter_.DisruptionsAllowed(session.cluster, victim) > 0
               ? Verdict::Allow()
               : Verdict::Deny("protected by a disruption budget");
  }

  void OnTaskAdded(const Cluster& /*cluster*/, const Task& task) override { counter_.CountTask(task, +1); }
  void OnTaskRemoved(const Cluster& /*cluster*/, const Task& task) override { counter_.CountTask(task, -1); }

 private:
  const std::string kind_ = BudgetCounter::kKind;
  mutable BudgetCounter counter_;
};

BASALT_REGISTER_PLUGIN("pdb", DisruptionBudgets);

}  // namespace
}  // namespace basalt
