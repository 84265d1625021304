#include "actions/victims/cost.h"

#include <algorithm>
#include <tuple>

namespace basalt {

VictimCost VictimCost::Of(const EvictionRules& rules, const Task& victim) {
  if (victim.assumed()) {
    return {.assumed_priority = victim.job->priority, .assumed = 1, .ordinal = victim.ordinal};
  }
  VictimCost cost{.priority = victim.job->priority,
                  .pod_priority = victim.pod.priority,
                  .breaks_gang = !victim.job->CanSpare(victim),
                  .loss_is_known = rules.KnowsLoss(),
                  .loss = rules.Cost(victim),
                  .victims = 1,
                  .started = victim.first_ran(),
                  .ordinal = victim.ordinal};
  // Basalt does not delete these itself, so they add nothing to `victims`.
  for (const Task* dependent : rules.EndingWith(victim)) {
    cost +=
        {.priority = dependent->job->priority,
         .pod_priority = dependent->pod.priority,
         .breaks_gang = true,
         .loss = dependent->state == TaskState::kBound && dependent->job->group ? rules.Cost(*dependent) : 0};
  }
  return cost;
}

VictimCost& VictimCost::operator+=(const VictimCost& other) {
  violations += other.violations;
  priority = std::max(priority, other.priority);
  breaks_gang |= other.breaks_gang;
  loss_is_known |= other.loss_is_known;
  loss += other.loss;
  victims += other.victims;
  pod_priority = std::max(pod_priority, other.pod_priority);
  started = std::min(started, other.started);
  assumed_priority = std::max(assumed_priority, other.assumed_priority);
  assumed += other.assumed;
  ordinal = std::min(ordinal, other.ordinal);
  return *this;
}

bool VictimCost::operator<(const VictimCost& other) const {
  if (const auto order = rank() <=> other.rank(); std::is_neq(order)) return std::is_lt(order);
  const auto harm = [](const VictimCost& p) { return std::tie(p.loss, p.breaks_gang, p.victims); };
  if (harm(*this) != harm(other)) return harm(*this) < harm(other);
  if (started != other.started) return started > other.started;
  return std::tie(assumed_priority, assumed, other.ordinal) <
         std::tie(other.assumed_priority, other.assumed, ordinal);
}

}  // namespace basalt
