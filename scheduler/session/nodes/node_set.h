#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "scheduler/model/cluster.h"

namespace basalt {

// Some of the cluster's nodes. It is valid for one session.
class NodeSet {
 public:
  // In the order of `Cluster::nodes()`.
  void Add(const Node& node) { indices_.push_back(node.index); }

  bool Contains(const Node& node) const { return std::ranges::binary_search(indices_, node.index); }
  const std::vector<uint32_t>& indices() const { return indices_; }

 private:
  std::vector<uint32_t> indices_;
};

// Null stands for all nodes.
template <typename Visit>
void ForEachNode(const Cluster& cluster, const NodeSet* within, Visit visit) {
  if (within == nullptr) {
    for (const auto& node : cluster.nodes()) visit(*node);
  } else {
    for (const uint32_t index : within->indices()) visit(*cluster.nodes()[index]);
  }
}

}  // namespace basalt
