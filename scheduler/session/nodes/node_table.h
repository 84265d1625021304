#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "scheduler/model/cluster.h"

// For a function that loops over columns. It is also compiled for wider vectors, and the processor's best is
// picked at start-up, which is too early for the sanitizers. Clang cannot do this for templates.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__)
#define BASALT_OVER_COLUMNS [[gnu::target_clones("avx2", "default")]]
#else
#define BASALT_OVER_COLUMNS
#endif

namespace basalt {

// The nodes' sizes and loads as columns, so that one shape is weighed against all of them without a pointer
// being followed. A node's row is its index. That of a node which is not present holds no meaning.
class NodeTable {
 public:
  // One resource.
  struct Column {
    const std::vector<Amount>& free(Horizon horizon) const {
      return horizon == Horizon::kNow ? free_now : free_soon;
    }

    std::vector<Amount> allocatable;
    std::vector<Amount> free_now;
    std::vector<Amount> free_soon;

    // For scoring. While they are `exact`, so is a hundred times any amount that fits a node.
    std::vector<double> size;
    std::vector<double> used;      // At kSoon.
    std::vector<double> fullness;  // `used` over `size`, and at most 1.
    std::vector<double> padding;
    bool exact = true;
  };

  // Reads the nodes that have changed since the last call.
  void Refresh(const Cluster& cluster);

  size_t rows() const { return names_.size(); }
  // All zeros for a resource that no node has.
  const Column& operator[](const ResourceName& resource) const;
  // 1 for a node with accelerators, and else 0.
  const std::vector<double>& has_accelerators() const { return has_accelerators_; }
  // Whether the first node's name sorts before the second's.
  bool NamedBefore(size_t a, size_t b) const { return name_ranks_[a] < name_ranks_[b]; }
  // By row, how many names sort before the node's. `RowRanked` is the inverse.
  const std::vector<uint32_t>& name_ranks() const { return name_ranks_; }
  size_t RowRanked(uint32_t name_rank) const { return rows_by_name_[name_rank]; }

 private:
  void AddColumnsFor(const Node& node);
  void RankNames(std::vector<uint32_t> renamed);

  uint64_t version_ = 0;
  std::vector<std::pair<ResourceName, Column>> columns_;
  Column zeros_;

  std::vector<double> has_accelerators_;
  std::vector<Symbol> names_;
  std::vector<uint32_t> rows_by_name_;
  std::vector<uint32_t> name_ranks_;
};

}  // namespace basalt
