#include "scheduler/session/nodes/charges.h"

#include <algorithm>

namespace basalt {
namespace {

class ChargeTest final : public NodeTest {
 public:
  ChargeTest(const Cluster& cluster, const Framework& framework, const Task& task, QuotaLevel quota_level,
             Horizon horizon)
      : cluster_(cluster), framework_(framework), task_(task), quota_level_(quota_level), horizon_(horizon) {}

  Refusal Check(const Node& node) const override {
    Resources charge = cluster_.ChargeOn(task_, node);
    if (charge == task_.requests()) return {};
    const auto known = std::ranges::find(answers_, charge, &std::pair<Resources, Refusal>::first);
    return known != answers_.end() ? known->second : answers_.emplace_back(charge, Judge(charge)).second;
  }

  // A pod that selects its nodes would get another of the same kind.
  bool OverQuota() const override {
    const Shape& shape = task_.shape();
    return (shape.required_nodes || !shape.node_selector.requirements.empty()) && !answers_.empty() &&
           std::ranges::all_of(answers_,
                               [](const auto& each) { return each.second && !each.second.nodes_help; });
  }

 private:
  Refusal Judge(Resources charge) const {
    task_.requests().ForEach([&charge](const ResourceName& resource, Amount amount) {
      if (charge[resource] == amount) charge.Set(resource, 0);
    });
    const Queue& queue = *task_.job->queue;
    Refusal refusal =
        framework_.CheckQuota(queue, charge, std::max(quota_level_, QuotaLevel::kRealCapability), horizon_);
    if (refusal) refusal.text = "node(s) would take the queue over its limit of";
    if (refusal || quota_level_ != QuotaLevel::kDeserved) return refusal;
    // No waiting pod requests these, so a share that follows requests would never have any left.
    refusal.resource = charge.FindFirst([&](const ResourceName& resource, Amount amount) {
      return SaturatingAdd(queue.usage.Taken(resource, Horizon::kSoon), amount) >
             framework_.UncappedDeserved(queue, resource);
    });
    if (!refusal.resource) return {};
    return {.text = "node(s) would take the queue over its share of",
            .resource = refusal.resource,
            .code = ReasonCode::kQueueLimit};
  }

  const Cluster& cluster_;
  const Framework& framework_;
  const Task& task_;
  const QuotaLevel quota_level_;
  const Horizon horizon_;
  mutable std::vector<std::pair<Resources, Refusal>> answers_;
};

}  // namespace

std::unique_ptr<NodeTest> TestCharges(const Cluster& cluster, const Framework& framework, const Task& task,
                                      QuotaLevel quota_level, Horizon horizon) {
  if (task.job->queue == nullptr || !cluster.AnyRuleConcerns(task.pod)) return nullptr;
  return std::make_unique<ChargeTest>(cluster, framework, task, quota_level, horizon);
}

}  // namespace basalt
