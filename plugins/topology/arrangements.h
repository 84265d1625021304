#pragma once

#include <memory>

#include "plugins/topology/demand.h"

namespace basalt::topology {

// In free resources: as close together as the pods fit, near their peers, and in the order of their ranks.
std::unique_ptr<Arrangement> ArrangeCompactly(std::unique_ptr<GangDemand> demand);

// By evicting or draining: in each domain in turn, on the nodes that the finder likes best.
std::unique_ptr<Arrangement> ArrangeByCost(std::unique_ptr<GangDemand> demand, NodeFinder& finder);

}  // namespace basalt::topology
