#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/session/hooks.h"

namespace basalt {

// The nodes sorted into kinds, each of which has the same values of some traits.
class NodeClasses {
 public:
  // It does not single out any node.
  explicit NodeClasses(const NodeTraits& traits)
      : traits_{traits.label_keys, traits.images, traits.taints, {}} {}

  bool IsFor(const NodeTraits& traits) const {
    return traits.label_keys == traits_.label_keys && traits.images == traits_.images &&
           traits.taints == traits_.taints;
  }
  void Refresh(const Cluster& cluster);

  // Kinds are numbered from 0. Some may have no node any more.
  size_t count() const { return numbers_.size(); }
  uint32_t Of(size_t row) const { return classes_[row]; }

 private:
  struct Values {
    std::vector<Symbol> labels;
    std::vector<uint8_t> present;  // Of the labels, and then of the images.
    std::vector<Taint> taints;
    BASALT_HASHABLE(Values, labels, present, taints)
  };

  void Read(const NodeInfo& node, Values& values) const;

  const NodeTraits traits_;
  uint64_t version_ = 0;
  absl::flat_hash_map<Values, uint32_t> numbers_;
  std::vector<uint32_t> classes_;  // By row.
};

}  // namespace basalt
