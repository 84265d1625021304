#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "scheduler/model/node.h"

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

}  // namespace basalt
