#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/session/nodes/filter_results.h"

namespace basalt {

// Every node's answer to one shape, with the nodes that take it in a tournament tree by score. Only nodes
// that have changed are asked again, so placing a task costs the logarithm of the cluster's size.
class NodeRanking {
 public:
  using Accept = absl::FunctionRef<bool(size_t row)>;

  // `table` must outlive it, and be refreshed before it is.
  NodeRanking(const NodeTable* table, std::shared_ptr<const Shape> shape, Horizon horizon)
      : table_(*table), shape_(std::move(shape)), horizon_(horizon) {}

  bool IsFor(const Shape& shape, Horizon horizon) const {
    return shape_.get() == &shape && horizon_ == horizon;
  }

  // `sift` gives the filters' answers from a `Sieve`, or null if none can serve the shape.
  void Refresh(const Cluster& cluster, const Hooks& hooks, absl::FunctionRef<const FilterResults*()> sift);

  // The rest is as of the last refresh.

  const FilterResults& answers() const { return answers_; }
  Shortages& shortages() { return shortages_; }
  double ScoreOf(size_t row) const { return scores_[row]; }
  // By score, and then by name.
  bool Beats(size_t a, size_t b) const {
    return scores_[a] != scores_[b] ? scores_[a] > scores_[b] : table_.NamedBefore(a, b);
  }
  // The best node that takes the shape and is accepted. No node is offered twice, and if none is accepted,
  // all that take the shape have been offered.
  std::optional<size_t> FindBest(Accept accept) const;

  // A node that is set aside is offered no more and has no score, until it changes or is taken back. So a
  // large gang with an anti-affinity does not pass all its earlier nodes again for each pod.
  void SetAside(size_t row);

  void TakeBack(const Cluster& cluster, const Hooks& hooks);
  // Whether no task has been removed from a node since the last call.
  bool OnlyGrewSinceAsked(const Cluster& cluster) {
    return std::exchange(task_removals_, cluster.task_removals()) == cluster.task_removals();
  }

 private:
  static constexpr int32_t kNobody = -1;
  static constexpr double kNoScore = -std::numeric_limits<double>::infinity();
  // Nodes enter the tree in blocks, since scanning a few neighbours is cheaper than playing them off.
  static constexpr size_t kBlockSize = 32;

  struct Winner {
    double score = kNoScore;
    int32_t row = kNobody;
  };

  size_t blocks() const { return winners_.size() / 2; }
  void Rebuild(const Cluster& cluster, const Hooks& hooks, const FilterResults* sifted);
  void ScoreAll(const Cluster& cluster, const Hooks& hooks);
  void Ask(const Node& node, const Hooks& hooks);
  bool Beats(const Winner& a, const Winner& b) const;
  void ScanBlock(size_t block);
  void Play(size_t match);
  void Replay(size_t row);
  void Search(size_t match, Accept accept, Winner& best) const;

  const NodeTable& table_;
  const std::shared_ptr<const Shape> shape_;
  const Horizon horizon_;
  uint64_t version_ = 0;
  std::optional<uint64_t> task_removals_;
  std::vector<size_t> set_aside_;

  FilterResults answers_;
  Shortages shortages_;
  std::vector<double> scores_;  // By row. `kNoScore` for a node that does not take the shape.
  // Match i is between the winners of 2i and 2i + 1. The second half holds the winners of the blocks.
  std::vector<Winner> winners_;
};

}  // namespace basalt
