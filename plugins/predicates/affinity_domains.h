#pragma once

#include <vector>

#include "scheduler/session/hooks.h"

namespace basalt {

// For each topology key by which the tasks require each other, the nodes with each value of that key.
std::vector<DomainOffer> AffinityDomains(const Cluster& cluster, absl::Span<Task* const> tasks);

}  // namespace basalt
