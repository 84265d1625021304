#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "plugins/constraints/domain_counts.h"
#include "scheduler/model/cluster.h"
#include "scheduler/model/selector_index.h"

namespace basalt {

// The other direction of inter-pod affinity: the terms that pods on nodes carry, and where those pods are.
class TermCounter {
 public:
  // `sign` is +1 when the task that carries the term comes to its node, and -1 when it goes.
  void CountTerm(const Task& carrier, const PodTerm& term, int64_t weight, int sign);

  // The weights of the terms that select `pod`, one sum for each topology key, in no meaningful order. Valid
  // until the cluster next changes.
  std::vector<std::shared_ptr<const DomainCounts>> Selecting(const PodInfo& pod,
                                                             const Cluster& cluster) const;

 private:
  struct TermOwners {
    const PodTerm* term = nullptr;
    int64_t count = 0;
    std::shared_ptr<DomainCounts> weights;
  };

  absl::node_hash_map<PodTerm, TermOwners> terms_;
  SelectorIndex<const TermOwners> terms_by_label_;
};

}  // namespace basalt
