#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/session/policy.h"

namespace basalt {

// Whether a present node takes a shape, by its resources and the `NodeFilter`s. A refusal that no eviction
// lifts is preferred.
Refusal FilterNode(const Hooks& hooks, const Shape& shape, const Node& node, Horizon horizon);

// Every node's answer to one shape, with the nodes that take it in a tournament tree by score. Only nodes
// that have changed are asked again, so placing a task costs the logarithm of the cluster's size.
class NodeRanking {
 public:
  bool IsFor(const Shape& shape, Horizon horizon) const {
    return shape_.get() == &shape && horizon_ == horizon;
  }

  void Reset(std::shared_ptr<const Shape> shape, Horizon horizon);
  void Refresh(const Cluster& cluster, const Hooks& hooks);

  // The rest is as of the last refresh.

  // Offers the nodes that take the shape, by descending score and then by name, until `accept` says yes.
  Node* FindBest(const Cluster& cluster, absl::FunctionRef<bool(const Node&)> accept) const;
  bool Takes(const Node& node) const { return answers_[node.index] == kTaken; }
  double ScoreOf(const Node& node) const { return scores_[node.index]; }
  // How many nodes give each refusal. Some counts may be zero.
  const std::vector<std::pair<Refusal, int>>& refusals() const { return refusals_; }

 private:
  // An answer is one of these or an index into `refusals_`.
  static constexpr int16_t kTaken = -1;
  static constexpr int16_t kAbsent = -2;
  static constexpr int32_t kNobody = -1;

  void Rebuild(const Cluster& cluster, const Hooks& hooks);
  void Ask(const Node& node, const Hooks& hooks);
  bool Beats(const Cluster& cluster, int32_t a, int32_t b) const;
  void Play(const Cluster& cluster, size_t match);

  std::shared_ptr<const Shape> shape_;
  Horizon horizon_ = Horizon::kNow;
  uint64_t version_ = 0;

  std::vector<int16_t> answers_;  // By node index, like the scores.
  std::vector<double> scores_;
  std::vector<std::pair<Refusal, int>> refusals_;
  // Match i is between the winners of 2i and 2i + 1. The second half holds the nodes themselves.
  std::vector<int32_t> winners_;
};

}  // namespace basalt
