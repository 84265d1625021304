#pragma once

#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "scheduler/model/node.h"

namespace basalt {

// A number of tasks, or a sum of their weights, by how long they are there.
struct PodCount {
  static PodCount Of(const Task& task, int64_t weight);

  // Those that a newcomer must keep clear of. Pipelined pods count from the start.
  int64_t InTheWay(Horizon horizon) const {
    return used + stuck + pipelined + (horizon == Horizon::kNow ? releasing : 0);
  }
  // Those that a newcomer would find there.
  int64_t Present(Horizon horizon) const {
    return used + stuck + (horizon == Horizon::kNow ? releasing : pipelined);
  }
  // Those that are not terminating.
  int64_t Lasting() const { return used + pipelined; }

  PodCount& operator+=(const PodCount& other);
  bool operator==(const PodCount&) const = default;

  int64_t used = 0;  // Without the stuck ones.
  int64_t stuck = 0;
  int64_t releasing = 0;
  int64_t pipelined = 0;
};

// The node's value of the topology key; null if it has none. The empty key makes each node a domain.
inline const Symbol* DomainOf(const Node& node, const Symbol& topology_key) {
  return topology_key.empty() ? &node.name() : node.info.labels.Find(topology_key);
}

// Headcounts in the domains of one topology key, such as zones. Nodes in no domain count nothing.
class DomainCounts {
 public:
  explicit DomainCounts(Symbol topology_key) : topology_key_(std::move(topology_key)) {}

  // Counts the task where its node is. The opposite weight takes it out again.
  void Add(const Task& task, int64_t weight);
  void Add(const DomainCounts& other);

  const Symbol& topology_key() const { return topology_key_; }
  bool Covers(const Node& node) const { return DomainOf(node, topology_key_) != nullptr; }
  // In the node's domain.
  PodCount Around(const Node& node) const {
    const Symbol* domain = DomainOf(node, topology_key_);
    const auto found = domain == nullptr ? domains_.end() : domains_.find(*domain);
    return found == domains_.end() ? PodCount() : found->second;
  }
  const PodCount& total() const { return total_; }
  // Only those with a count, in no meaningful order.
  const absl::flat_hash_map<Symbol, PodCount>& domains() const { return domains_; }

 private:
  void Add(const Symbol& domain, const PodCount& count);

  Symbol topology_key_;
  absl::flat_hash_map<Symbol, PodCount> domains_;
  PodCount total_;
};

}  // namespace basalt
