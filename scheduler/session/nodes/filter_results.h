#pragma once

// What each node says to a shape.

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "scheduler/session/conf/profile.h"
#include "scheduler/session/nodes/node_table.h"

namespace basalt {

// Whether a present node takes a shape, by its resources and the `NodeFilter`s. A refusal that no eviction
// lifts is preferred.
Refusal FilterNode(const Hooks& hooks, const Shape& shape, const Node& node, Horizon horizon);

// An answer from every node, by index.
class FilterResults {
 public:
  using Counts = std::vector<std::pair<Refusal, int>>;

  // A row's code is one of these or an index into `refusals()`.
  static constexpr int16_t kTaken = -1;
  static constexpr int16_t kAbsent = -2;

  size_t rows() const { return codes_.size(); }
  bool Takes(size_t row) const { return codes_[row] == kTaken; }
  bool LacksResources(size_t row) const {
    return codes_[row] >= 0 && IsOfNodeResources(refusals_[codes_[row]].first);
  }
  // How many nodes give each refusal. A count may be zero, and a refusal may be listed twice.
  const Counts& refusals() const { return refusals_; }

  // New rows count as not present.
  void Resize(size_t rows) { codes_.resize(rows, kAbsent); }
  void Set(const Node& node, const Refusal& refusal);
  void SetAbsent(const Node& node) { Replace(node.index, kAbsent); }

  // Has the nodes that take the shape so far refuse it if they lack the resources, as `FilterNode` would.
  void RefuseThoseTooFull(const NodeTable& table, const Resources& requests, Horizon horizon);

 private:
  void Replace(size_t row, int16_t code);

  std::vector<int16_t> codes_;
  Counts refusals_;
};

// Keeps `FitError::insufficient` for one shape and horizon, by reading only the nodes that have changed.
class Shortages {
 public:
  // The table and the answers are up to date.
  FilterResults::Counts Count(const Cluster& cluster, const NodeTable& table, const FilterResults& answers,
                              const Resources& requests, Horizon horizon);

 private:
  uint64_t version_ = 0;
  std::vector<uint64_t> lacks_;  // By row, with a bit for each resource.
  std::vector<int> nodes_;       // By resource.
};

// The filters' answers to all shapes with the same node selector, node affinity and tolerations. It serves
// only shapes that every filter `JudgesByLabelsAndTaints`, so placing tasks does not outdate it.
class Sieve {
 public:
  explicit Sieve(std::shared_ptr<const Shape> sample) : sample_(std::move(sample)) {}

  static bool CanServe(const Hooks& hooks, const Shape& shape);
  bool IsFor(const Shape& shape) const;

  const FilterResults& Refresh(const Cluster& cluster, const Hooks& hooks);

 private:
  std::shared_ptr<const Shape> sample_;
  uint64_t version_ = 0;
  FilterResults answers_;
};

}  // namespace basalt
