#pragma once

#include <cstdint>
#include <limits>
#include <tuple>

#include "scheduler/session/eviction_rules.h"

namespace basalt {

// What taking some tasks off their nodes destroys. Costs compare field by field, in this order, and a
// default one is nothing. Assumed tasks have not run, so they only break ties.
struct VictimCost {
  static constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();

  static VictimCost Of(const EvictionRules& rules, const Task& victim);

  VictimCost& operator+=(const VictimCost& other);
  bool operator<(const VictimCost& other) const;
  // The fields that no difference in `loss` outweighs.
  auto rank() const { return std::tuple(violations, priority, pod_priority, breaks_gang && !loss_is_known); }

  // How many victims exceed a `DisruptionLimit`. That depends on the other victims, so `Of` leaves it at 0.
  int32_t violations = 0;
  int32_t priority = kLowest;      // The highest of the victims' jobs.
  int32_t pod_priority = kLowest;  // The highest.
  // Some job is left without its minimum. Where a plugin says what is lost, this only breaks a tie in `loss`.
  bool breaks_gang = false;
  bool loss_is_known = false;
  double loss = 0;
  int32_t victims = 0;
  absl::Time started = kNever;  // The earliest. Later is cheaper.
  int32_t assumed_priority = kLowest;
  int32_t assumed = 0;
  int32_t ordinal = std::numeric_limits<int32_t>::max();  // The lowest. A job shrinks from its last pod.
};

}  // namespace basalt
