#pragma once

#include <cstdint>
#include <limits>

#include "scheduler/session/eviction_rules.h"

namespace basalt {

// What taking some tasks off their nodes destroys. Prices compare field by field, in this order, and a
// default one is nothing. Tentative tasks have not run, so they only break ties.
struct Price {
  static constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();

  static Price Of(const EvictionRules& rules, const Task& victim);

  Price& operator+=(const Price& other);
  bool operator<(const Price& other) const;

  int32_t priority = kLowest;      // The highest of the victims' jobs.
  int32_t pod_priority = kLowest;  // The highest.
  double cost = 0;
  int32_t victims = 0;
  absl::Time started = kNever;  // The earliest. Later is cheaper.
  int32_t tentative_priority = kLowest;
  int32_t tentative = 0;
  int32_t ordinal = std::numeric_limits<int32_t>::max();  // The lowest. A job shrinks from its last pod.
};

}  // namespace basalt
