#include "actions/victims/price.h"

#include <algorithm>
#include <tuple>

namespace basalt {

Price Price::Of(const EvictionRules& rules, const Task& victim) {
  if (victim.tentative()) {
    return {.tentative_priority = victim.job->priority, .tentative = 1, .ordinal = victim.ordinal};
  }
  return {.priority = victim.job->priority,
          .pod_priority = victim.pod.priority,
          .cost = rules.Cost(victim),
          .victims = 1,
          .started = victim.first_ran(),
          .ordinal = victim.ordinal};
}

Price& Price::operator+=(const Price& other) {
  priority = std::max(priority, other.priority);
  cost += other.cost;
  victims += other.victims;
  pod_priority = std::max(pod_priority, other.pod_priority);
  started = std::min(started, other.started);
  tentative_priority = std::max(tentative_priority, other.tentative_priority);
  tentative += other.tentative;
  ordinal = std::min(ordinal, other.ordinal);
  return *this;
}

bool Price::operator<(const Price& other) const {
  const auto harm = [](const Price& p) { return std::tie(p.priority, p.pod_priority, p.cost, p.victims); };
  if (harm(*this) != harm(other)) return harm(*this) < harm(other);
  if (started != other.started) return started > other.started;
  return std::tie(tentative_priority, tentative, other.ordinal) <
         std::tie(other.tentative_priority, other.tentative, ordinal);
}

}  // namespace basalt
