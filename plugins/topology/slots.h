#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/session/gang/node_finder.h"
#include "scheduler/topology/network.h"

namespace basalt::topology {

// How many pods of one shape fit on a node, or on the nodes of a domain.
struct Slots {
  int32_t free = 0;
  int32_t beside_others = 0;  // The part of `free` that is on nodes which are partly in use.
  int32_t when_empty = 0;
};

// The slots of each domain. Only the nodes that have changed are counted again.
class SlotCounts {
 public:
  struct Key {
    bool operator==(const Key&) const = default;

    std::shared_ptr<const Shape> shape;
    Horizon horizon = Horizon::kNow;
    bool avoids_soft_taints = false;
  };

  explicit SlotCounts(Key key) : key_(std::move(key)) {}

  const Key& key() const { return key_; }

  // By domain. With a `finder`, which must be the same each time, all that it could get counts as free.
  const std::vector<Slots>& Refresh(const Session& session, const Network& network, NodeFinder* finder);

 private:
  Slots CountOn(const Session& session, const Node& node, NodeFinder* finder) const;

  Key key_;
  uint64_t tree_version_ = 0;
  uint64_t nodes_version_ = 0;
  std::vector<Slots> by_node_;
  std::vector<Slots> by_domain_;
};

}  // namespace basalt::topology
