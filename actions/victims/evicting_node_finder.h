#pragma once

#include <optional>
#include <vector>

#include "actions/victims/attempt.h"
#include "scheduler/session/gang/node_finder.h"

namespace basalt {

// Finds nodes by evicting where nothing is free. Each attempt of a `GangPlacement` is one `EvictionAttempt`.
class EvictingNodeFinder final : public NodeFinder {
 public:
  EvictingNodeFinder(VictimIndex& index, const VictimPolicy& policy, Job& job, Costing costing)
      : index_(index), policy_(policy), job_(job), costing_(costing) {}

  void Begin(const GangUnit& unit, const std::vector<Task*>& order) override;
  AssignResult Assign(Task& task, const NodeSet* within) override { return attempt_->Assign(task, within); }
  bool Finish(bool complete) override;
  Resources Available(const Node& node) override;
  bool HasCosts() const override { return true; }
  bool IsCheapestSoFar() override;
  std::optional<Quote> QuoteFor(const std::vector<Task*>& tasks, const NodeSet& within) override;
  bool Evicts() const override { return true; }

  // For a placement that has ruled out every domain by its totals, and so has made no attempt.
  void FailWithoutAttempt(const Task& task);
  // Whether the other `Costing` could have chosen other victims in some attempt.
  bool costing_matters() const { return costing_matters_; }

  const EvictionAttempt& last_attempt() const { return *attempt_; }

  // Why the first attempt failed, and what could make any of the failed ones succeed.
  const PreemptionFailure& failure() const { return failure_; }
  const QueueingHint& retry() const { return retry_; }

 private:
  VictimIndex& index_;
  const VictimPolicy& policy_;
  Job& job_;
  const Costing costing_;
  std::optional<EvictionAttempt> attempt_;
  std::optional<VictimCost> lowest_cost_;

  bool costing_matters_ = false;
  PreemptionFailure failure_;
  QueueingHint retry_;
};

}  // namespace basalt
