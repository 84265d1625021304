#pragma once

// The part of the cluster that the queues can divide between them.
//
// Other schedulers' pods take their room first. And a node that no waiting pod may use, for its labels or
// taints, counts only for what the queues have on it. Else a queue could have all the room that matters, and
// still be within its share of a cluster that is mostly out of reach.

#include <memory>
#include <optional>
#include <vector>

#include "scheduler/model/cluster.h"

namespace basalt {

class ShareableRoom {
 public:
  const Resources& ForWaitingPods(const Cluster& cluster);
  // As if a waiting pod could use any node.
  const Resources& ForAnyPod(const Cluster& cluster);

 private:
  struct Row {
    Resources whole;   // Less what other schedulers use.
    Resources in_use;  // By the queues.
    bool wanted = true;
  };

  void ReadChangedNodes(const Cluster& cluster);
  bool IsWanted(const Node& node) const;
  void Count(const Row& row, int sign);

  std::vector<Row> rows_;  // By node.
  uint64_t nodes_version_ = 0;
  Tally for_any_;

  // What `Row::wanted` was judged by. With none, every node is wanted.
  std::vector<std::shared_ptr<const Shape>> shapes_;
  uint64_t shapes_version_ = 0;
  Tally for_waiting_;
};

}  // namespace basalt
