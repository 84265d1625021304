#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "scheduler/session/nodes/node_classes.h"
#include "scheduler/session/nodes/ranking.h"
#include "scheduler/session/nodes/recent.h"

namespace basalt {

// Finds the node for one task. It lives as long as its profile, and keeps the rankings of the shapes that
// were placed last. Every task given to it is on no node.
class NodeChooser {
 public:
  using Tests = std::vector<std::pair<const char*, std::unique_ptr<NodeTest>>>;  // Each with its plugin.

  struct Choice {
    Node* node = nullptr;
    // The rest is for when there is no node.
    FitError fit_error;
    bool by_cluster_filter = false;  // So tasks elsewhere matter, and a task of the same shape may differ.
    Horizon horizon = Horizon::kNow;

    bool by_queue_limit() const {
      return std::ranges::any_of(fit_error.nodes,
                                 [](const auto& each) { return each.first.code == ReasonCode::kQueueLimit; });
    }
  };

  explicit NodeChooser(const Hooks& hooks) : hooks_(hooks) {}

  // Fills in `FitError::insufficient`, which serves only messages.
  void CountInsufficient(const Cluster& cluster, Choice& failure);

  // The node with the highest score among all that take the task; of equals, the one with the higher
  // `NodeScorer` part, and then the first by name. With `within`, only those nodes are looked at, and
  // the fit error has only the refusals of `ClusterFilter`s.
  // `last_test` comes after those of the plugins.
  Choice Choose(const SessionView& view, const Task& task, Horizon horizon, const NodeSet* within = nullptr,
                std::unique_ptr<NodeTest> last_test = nullptr);
  Refusal Check(const SessionView& view, const Task& task, const Node& node, Horizon horizon) const;
  // How many nodes would take the task if they were empty.
  int CountNodesFor(const Cluster& cluster, const Task& task);
  // Whether some node would take the shape if it were empty.
  bool CouldEverFit(const Cluster& cluster, const std::shared_ptr<const Shape>& shape);

 private:
  using Scorers = absl::InlinedVector<const ClusterScorer*, 2>;

  Tests PrepareTests(const SessionView& view, const Task& task, Horizon horizon) const;
  NodeRanking& RankingFor(const Cluster& cluster, const std::shared_ptr<const Shape>& shape, Horizon horizon);
  std::vector<size_t> ListFinalists(const SessionView& view, const Task& task, const NodeRanking& ranking,
                                    const Scorers& scorers, NodeRanking::Accept passes);
  static std::optional<size_t> BestOf(const SessionView& view, const Task& task, const NodeRanking& ranking,
                                      const Scorers& scorers, const std::vector<size_t>& rows);

  const Hooks& hooks_;
  NodeTable table_;
  Recent<NodeRanking, 64> rankings_;  // At about 11 bytes a node each.
  Recent<Sieve, 64> sieves_;
  Recent<NodeClasses, 16> classes_;
};

}  // namespace basalt
