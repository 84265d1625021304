#include "actions/victims/evicting_node_finder.h"

namespace basalt {

void EvictingNodeFinder::Begin(const GangUnit& unit, const std::vector<Task*>& order) {
  attempt_.emplace(index_, policy_, job_, job_.allocated.total() + unit.Requests(order), costing_);
}

bool EvictingNodeFinder::Finish(bool complete) {
  if (complete && attempt_->Finish()) return true;
  PreemptionFailure failure = attempt_->preemption();
  retry_.Add({attempt_->helpful_events(), failure.until});
  if (failure_.text == nullptr) failure_ = std::move(failure);
  return false;
}

Resources EvictingNodeFinder::Available(const Node& node) {
  Resources available = node.Free(Horizon::kSoon);
  index_.Spend(std::ssize(node.tasks));
  for (const Task* task : node.tasks) {
    if (task->assigned() && task->job != nullptr && policy_.Covers(*task->job) &&
        policy_.MayEvict(job_, *task).allowed())
      available += task->requests();
  }
  return available;
}

bool EvictingNodeFinder::IsCheapestSoFar() {
  const VictimCost cost = CostOf(attempt_->selection());
  if (lowest_cost_ && !(cost < *lowest_cost_)) return false;
  lowest_cost_ = cost;
  return true;
}

}  // namespace basalt
