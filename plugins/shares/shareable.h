#pragma once

// The part of the cluster that the queues can divide between them.
//
// Other schedulers' pods take their resources first. And a node that no waiting pod may use, for its labels
// or taints, counts only for what the queues have on it. Else a queue could have all the nodes that matter,
// and still be within its share of a cluster that is mostly out of reach.

#include <memory>
#include <optional>
#include <vector>

#include "scheduler/model/cluster.h"

namespace basalt {

class ShareableResources {
 public:
  Resources ForWaitingPods(const Cluster& cluster);
  // As if a waiting pod could use any node.
  Resources ForAnyPod(const Cluster& cluster);

  // For each task that a `ClusterObserver` is told of.
  void CountTask(const Task& task, int sign);

 private:
  // What is taken off a node's capacity. For most nodes that is nothing, so they cost next to nothing.
  struct Row {
    Resources foreign;
    Resources out_of_reach;  // That, and all that is free if the node is not wanted.
    bool wanted = true;
  };

  void ReadChangedNodes(const Cluster& cluster);
  bool IsWanted(const Node& node) const;
  void Recount(const Node& node);

  std::vector<Row> rows_;  // By node.
  uint64_t nodes_version_ = 0;
  absl::flat_hash_map<uint32_t, Tally> foreign_on_;  // By node.
  Tally foreign_;

  // What `Row::wanted` was judged by. With none, every node is wanted.
  std::vector<std::shared_ptr<const Shape>> shapes_;
  uint64_t shapes_version_ = 0;
  Tally out_of_reach_;
};

}  // namespace basalt
