#pragma once

#include <vector>

#include "scheduler/session/gang/node_finder.h"

namespace basalt {

// Nodes that some of a gang's tasks must stay within.
struct Domain {
  absl::Span<const Task* const> tasks;
  const NodeSet* nodes = nullptr;
  int32_t free_slots = 0;  // How many of the tasks that are needed there would need nobody to leave.
  bool suffices = false;   // By its totals, with what the finder could get.
};

// The domains of one offer, those with the most free slots first.
using DomainChoices = std::vector<Domain>;

// What the plugins offer for a unit. The domains point into it.
class OfferedDomains {
 public:
  OfferedDomains(const Session& session, const GangUnit& unit, NodeFinder& finder);

  // Each is a way to place the unit: offers that have no task in common, so that each needs a domain of its
  // own. Offers with common tasks, as by zone and by rack, are in different combinations.
  const std::vector<std::vector<DomainChoices>>& combinations() const { return combinations_; }

 private:
  std::vector<DomainOffer> offers_;
  std::vector<std::vector<DomainChoices>> combinations_;
};

// Whether the node would take the shape if it were empty.
bool CouldTake(const Session& session, const Node& node, const Shape& shape);

}  // namespace basalt
