#pragma once

// What the queues' guarantees keep from each other.
//
// Under a parent with 9 CPUs, three queues are guaranteed 2 each. Any one of them could have 5. But once the
// first has 4, the second may have only 3, or the third could not have its 2.

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/model/cluster.h"

namespace basalt {

class Guarantees {
 public:
  // Its own or the sum of its children's, whichever is more, but no more than any capability above it allows.
  Amount Of(const Cluster& cluster, const Queue& queue, const ResourceName& resource) const;
  // The sum over its siblings.
  Amount Beside(const Cluster& cluster, const Queue& queue, const ResourceName& resource) const;
  // As `ShareRule::Unreserved`.
  Amount Unreserved(const Cluster& cluster, const Queue& queue, const ResourceName& resource,
                    Amount size) const;
  // As `ShareRule::ExplainLimit`: names the largest of those that withhold the resource.
  std::string Explain(const Cluster& cluster, const Queue& queue, const ResourceName& resource) const;

 private:
  // The children of one queue that are guaranteed something.
  struct Level {
    std::vector<const Queue*> queues;
    Resources total;
  };

  void Refresh(const Cluster& cluster) const;
  void Count(const Queue& queue, Limits most) const;
  Amount Of(const Queue& queue, const ResourceName& resource) const;
  bool AnyIdleBelow(const Queue* parent, const Queue* except, const ResourceName& resource) const;
  Amount IdleBelow(const Queue* parent, const Queue* except, const ResourceName& resource) const;
  Amount AvailableTo(const Cluster& cluster, const Queue& queue, const ResourceName& resource,
                     Amount size) const;

  mutable std::optional<uint64_t> version_;
  mutable absl::flat_hash_map<const Queue*, Resources> guarantees_;
  mutable absl::flat_hash_map<const Queue*, Level> levels_;  // By parent, which is null at the top.
};

}  // namespace basalt
