#include "actions/victims/evicting_node_finder.h"

namespace basalt {

void EvictingNodeFinder::Begin(const GangUnit& unit, const std::vector<Task*>& order) {
  attempt_.emplace(session_, policy_, job_, job_.allocated.total() + unit.Requests(order), costing_);
}

bool EvictingNodeFinder::Finish(bool complete) {
  if (complete && attempt_->Finish()) return true;
  PreemptionFailure failure = attempt_->preemption();
  retry_.Add({attempt_->helpful_events(), failure.until});
  if (failure_.text == nullptr) failure_ = std::move(failure);
  return false;
}

Resources EvictingNodeFinder::Available(const Node& node) {
  if (evictable_.empty()) {
    evictable_.resize(session_.cluster().nodes().size());
    for (const Job* job : policy_.VictimJobs()) {
      for (const Task* task : job->tasks) {
        if (task->assigned() && policy_.MayEvict(job_, *task).allowed())
          evictable_[task->node->index] += task->requests();
      }
    }
  }
  return node.Free(Horizon::kSoon) + evictable_[node.index];
}

bool EvictingNodeFinder::IsCheapestSoFar() {
  const VictimCost cost = CostOf(attempt_->selection());
  if (lowest_cost_ && !(cost < *lowest_cost_)) return false;
  lowest_cost_ = cost;
  return true;
}

}  // namespace basalt
