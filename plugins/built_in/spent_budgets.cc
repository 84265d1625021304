// A pod whose PodDisruptionBudget is spent is evicted only when nothing else will do, as in kube-scheduler.
// The `pdb` plugin forbids it altogether.
#include "plugins/constraints/budget_counter.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

class SpentBudgets final : public Plugin, public DisruptionLimit, public ClusterObserver {
 public:
  std::vector<Input> Needs() const override { return {{BudgetCounter::kKind}}; }

  int32_t DisruptionsAllowed(const SessionView& session, const Task& victim) const override {
    return counter_.DisruptionsAllowed(session.cluster, victim);
  }

  void OnTaskAdded(const Cluster& /*cluster*/, const Task& task) override { counter_.CountTask(task, +1); }
  void OnTaskRemoved(const Cluster& /*cluster*/, const Task& task) override { counter_.CountTask(task, -1); }

 private:
  mutable BudgetCounter counter_;
};

BASALT_REGISTER_BUILT_IN_PLUGIN("spent-budgets", SpentBudgets);

}  // namespace
}  // namespace basalt
