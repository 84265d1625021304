#include "actions/victims/evicting_node_finder.h"

namespace basalt {

void EvictingNodeFinder::Begin(const GangUnit& unit, const std::vector<Task*>& order) {
  attempt_.emplace(index_, policy_, job_, job_.allocated.total() + unit.Requests(order), costing_);
}

bool EvictingNodeFinder::Finish(bool complete) {
  if (complete && attempt_->Finish()) {
    costing_matters_ |= attempt_->costing_matters();
    return true;
  }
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

std::optional<NodeFinder::Quote> EvictingNodeFinder::QuoteFor(const std::vector<Task*>& tasks,
                                                              const NodeSet& within) {
  const Transaction trial(index_.session());
  Resources goal = job_.allocated.total();
  for (const Task* task : tasks) goal += task->requests();
  EvictionAttempt attempt(index_, policy_, job_, goal, costing_);
  const auto assigns = [&](Task* task) { return attempt.Assign(*task, &within) == AssignResult::kAssigned; };
  if (!std::ranges::all_of(tasks, assigns)) return std::nullopt;
  const VictimCost cost = CostOf(attempt.selection());
  const auto as_quote = [&cost](auto... rank) { return Quote{static_cast<double>(rank)..., cost.loss}; };
  return std::apply(as_quote, cost.rank());
}

void EvictingNodeFinder::FailWithoutAttempt(const Task& task) {
  failure_ = VictimPool(index_, policy_, {job_, task, task.requests()}).protections();
  failure_.text = "evicting the pods that may go would not free enough in one network domain";
  retry_.Add({kVictimsChanged | kResourcesFreed, failure_.until});
}

}  // namespace basalt
