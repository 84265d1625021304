#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "plugins/topology/slots.h"

namespace basalt::topology {

// What is being divided among the domains: pieces of `size` like pods, each within one domain of a tier up to
// `limit`. Single pods have no limit, and are divided down to the leaves.
struct Piece {
  int32_t size = 1;
  std::optional<int32_t> limit;
};

// Slots that were counted in a leaf and that an attempt has found not to be there.
using Deficits = absl::flat_hash_map<DomainId, int32_t>;

// The domains that have some of the job's pods, each with how far the closest is from the next by rank.
using Peers = absl::flat_hash_map<DomainId, int64_t>;

struct Share {
  DomainId domain = kNoDomain;
  int32_t pieces = 0;
};

using Spans = absl::InlinedVector<int32_t, 4>;  // How many domains are taken on each level, the widest first.

// How many pieces fit in each domain of one scope, and which domains to take. It goes by arithmetic alone.
class Capacity {
 public:
  Capacity(const Tree& tree, DomainId scope, const std::vector<Slots>& slots, const Deficits& deficits,
           Piece piece);

  const Tree& tree() const { return tree_; }
  int32_t operator[](DomainId id) const { return pieces_[id - scope_]; }
  // Whether pieces are divided no further than this domain.
  bool IsFinal(DomainId id) const {
    return tree_[id].is_leaf() || (piece_.limit && tree_[id].tier <= *piece_.limit);
  }

  // Of candidates that each have room for all: one of the lowest tier, in which they span the fewest domains.
  // Of those, one that is in use already, and then the tightest.
  DomainId Best(const std::vector<DomainId>& candidates, int32_t pieces) const;

  // The narrowest domain that has room for all, and for the peers if there are any. Perhaps `kNoDomain`.
  DomainId Narrowest(int32_t pieces, const Peers& peers) const;

  // Level by level it takes the domains with peers, then the roomiest, and last the best that suffices. 7
  // pods in racks with room for 3, 3, 2 and 1 take 3, 3 and 1. Without peers, a search then looks for as few
  // blocks that need fewer racks. The result is in the tree's order.
  std::vector<Share> Divide(DomainId id, int32_t pieces, const Peers& peers) const;

 private:
  std::vector<Share> Divide(DomainId id, int32_t pieces, const Peers& peers, Spans& spans) const;
  std::vector<Share> Pick(std::vector<DomainId> candidates, int32_t pieces, const Peers& peers) const;

  const Tree& tree_;
  const DomainId scope_;
  const std::vector<Slots>& slots_;
  const Piece piece_;
  std::vector<int32_t> pieces_;
};

}  // namespace basalt::topology
