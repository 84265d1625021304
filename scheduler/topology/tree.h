#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "scheduler/model/cluster.h"
#include "scheduler/session/nodes/node_set.h"

namespace basalt::topology {

// An index into the tree. The domains below one follow it directly.
using DomainId = int32_t;
inline constexpr DomainId kNoDomain = -1;
inline constexpr DomainId kRoot = 0;  // The whole cluster, one tier above all others.

// As a limit, it allows the root.
inline constexpr int32_t kAnyTier = std::numeric_limits<int32_t>::max();

// A HyperNode, or the nodes that agree in the label of one level and in those above it.
struct Domain {
  bool is_leaf() const { return children.empty(); }

  Symbol name;
  Symbol tier_name;
  int32_t tier = 0;
  DomainId parent = kNoDomain;
  DomainId end = 0;  // After the last domain below it.
  std::vector<DomainId> children;
  NodeSet nodes;
  // It only holds those of its parent's nodes that are in no narrower domain, and has its parent's tier.
  bool is_rest = false;
};

// What a tree is built from.
struct TreeDraft {
  struct Entry {
    Symbol name;
    Symbol tier_name;
    int32_t tier = 0;
    int32_t parent = -1;  // An entry of a higher tier.
  };

  std::vector<Entry> entries;
  std::vector<int32_t> entry_of_node;  // The narrowest, by the node's index, or -1.
};

// The cluster's network domains. Each present node is in one leaf, unless there are no domains at all.
class Tree {
 public:
  Tree() = default;
  // Entries with no nodes are left out.
  Tree(const TreeDraft& draft, const Cluster& cluster);

  bool empty() const { return domains_.empty(); }
  DomainId size() const { return static_cast<DomainId>(domains_.size()); }
  const Domain& operator[](DomainId id) const { return domains_[id]; }

  DomainId LeafOf(const Node& node) const {
    return node.index < leaf_of_.size() ? leaf_of_[node.index] : kNoDomain;
  }
  bool Contains(DomainId outer, DomainId inner) const {
    return outer <= inner && inner < domains_[outer].end;
  }
  DomainId CommonAncestor(DomainId a, DomainId b) const;
  // The widest domain around this one whose tier is at most `limit`, if its own is.
  DomainId WidestAround(DomainId id, int32_t limit) const;
  // The widest domains in `scope` whose tiers are at most `limit`.
  std::vector<DomainId> WidestIn(DomainId scope, int32_t limit) const;

  // Those that have domains, the lowest first and the root's last.
  const std::vector<int32_t>& tiers() const { return tiers_; }
  const absl::btree_map<Symbol, int32_t>& tiers_by_name() const { return tiers_by_name_; }
  // With a limit from this one on, every node is in some domain.
  int32_t highest_leaf_tier() const { return highest_leaf_tier_; }

 private:
  std::vector<Domain> domains_;
  std::vector<DomainId> leaf_of_;
  std::vector<int32_t> tiers_;
  absl::btree_map<Symbol, int32_t> tiers_by_name_;
  int32_t highest_leaf_tier_ = 0;
};

}  // namespace basalt::topology
