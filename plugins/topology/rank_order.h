#pragma once

#include <vector>

#include "scheduler/session/session.h"
#include "scheduler/topology/tree.h"

namespace basalt::topology {

// Has pipelined tasks of one shape and sub-group swap nodes, so that neighbouring ranks are neighbours.
void PutInRankOrder(Session& session, const Tree& tree, const std::vector<Task*>& tasks);

}  // namespace basalt::topology
