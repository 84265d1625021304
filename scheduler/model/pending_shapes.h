#pragma once

#include <memory>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "scheduler/model/shape.h"

namespace basalt {

// Where the pods that have no node may go: one shape for each set of selectors and tolerations among them.
class PendingShapes {
 public:
  // True if the set of shapes changed.
  bool Count(const std::shared_ptr<const Shape>& shape, int sign) {
    const auto [entry, is_new] = pods_.try_emplace(shape, 0);
    const bool is_gone = (entry->second += sign) == 0;
    if (is_gone) pods_.erase(entry);
    version_ += is_new || is_gone ? 1 : 0;
    return is_new || is_gone;
  }

  size_t size() const { return pods_.size(); }
  uint64_t version() const { return version_; }
  // In no meaningful order.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [shape, pods] : pods_) visit(shape);
  }

 private:
  using Key = std::shared_ptr<const Shape>;
  struct Hash {
    size_t operator()(const Key& shape) const {
      static const std::vector<NodeTerm> kNone;
      const auto parts = std::tie(shape->node_selector,
                                  shape->required_nodes ? *shape->required_nodes : kNone, shape->tolerations);
      return absl::Hash<std::remove_const_t<decltype(parts)>>()(parts);
    }
  };
  struct Equal {
    bool operator()(const Key& a, const Key& b) const { return a == b || SelectAlike(*a, *b); }
  };

  absl::flat_hash_map<Key, int, Hash, Equal> pods_;
  uint64_t version_ = 0;
};

}  // namespace basalt
