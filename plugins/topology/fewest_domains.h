#pragma once

#include <optional>
#include <vector>

#include "plugins/topology/capacity.h"

namespace basalt::topology {

// Some final domains, and what they hold together.
struct Cover {
  Spans spans;
  int32_t pieces = 0;
  std::vector<DomainId> domains;
};

// The cover of `pieces` with the least spans, within `levels` levels below `id`. It is a knapsack problem, so
// there is no answer where that would take long.
std::optional<Cover> FewestDomains(const Capacity& capacity, DomainId id, int32_t pieces, size_t levels);

}  // namespace basalt::topology
