#pragma once

#include <list>
#include <memory>
#include <vector>

#include "scheduler/session/ranking.h"

namespace basalt {

// Finds the node for one task. It lives as long as its policy, and keeps the rankings of the shapes that
// were placed last. Every task given to it is on no node.
class Placer {
 public:
  struct Choice {
    Node* node = nullptr;
    // The rest is for when there is no node.
    Misfit misfit;
    bool by_cluster_filter = false;  // So tasks elsewhere matter, and a task of the same shape may differ.
  };

  explicit Placer(const Hooks& hooks) : hooks_(hooks) {}

  // The node with the highest score among all that take the task; of equals, the first by name.
  Choice Choose(const SessionView& view, const Task& task, Horizon horizon);
  Refusal Check(const SessionView& view, const Task& task, const Node& node, Horizon horizon) const;
  // How many nodes would take the task if they were empty.
  int CountNodesFor(const Cluster& cluster, const Task& task);
  // Whether some node would take the shape if it were empty.
  bool CouldEverFit(const Cluster& cluster, const Shape& shape);

 private:
  using Tests = std::vector<std::unique_ptr<NodeTest>>;

  Tests PrepareTests(const SessionView& view, const Task& task, Horizon horizon) const;
  const NodeRanking& RankingFor(const Cluster& cluster, const Task& task, Horizon horizon);
  Node* ScoreAll(const SessionView& view, const Task& task, const NodeRanking& ranking,
                 absl::FunctionRef<bool(const Node&)> passes) const;

  const Hooks& hooks_;
  std::list<NodeRanking> rankings_;  // The most recently used first.
};

}  // namespace basalt
