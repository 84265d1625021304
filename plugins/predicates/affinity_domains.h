#pragma once

#include <vector>

#include "scheduler/session/hooks.h"

namespace basalt {

// For each set of tasks that require each other by a topology key, the nodes with each value of that key.
std::vector<DomainOffer> AffinityDomains(const Cluster& cluster, absl::Span<Task* const> tasks);

}  // namespace basalt
