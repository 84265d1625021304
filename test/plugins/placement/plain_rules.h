#pragma once

// The rules about other pods, computed the slow way from every task on every node. They share no code with
// the plugins' kept counts, which are tested against them.

#include <vector>

#include "scheduler/model/cluster.h"

namespace basalt::rig {

// Whether inter-pod affinity and topology spread let the pod onto the node.
bool PlainlyAllowed(const Cluster& cluster, const PodInfo& pod, const Node& node, Horizon horizon);

// From 0 to 100 for each node.
std::vector<double> PlainAffinityScores(const Cluster& cluster, const PodInfo& pod,
                                        const std::vector<const Node*>& nodes);
std::vector<double> PlainSpreadScores(const Cluster& cluster, const PodInfo& pod,
                                      const std::vector<const Node*>& nodes);

}  // namespace basalt::rig
