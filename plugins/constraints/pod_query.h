#pragma once

// Descriptions of which pods to count, and where. They are values, so pods that ask the same share a count.

#include <optional>
#include <vector>

#include "scheduler/model/cluster.h"

namespace basalt {

// Whether the term selects the pod, by its labels and its namespace.
bool Selects(const PodTerm& term, const PodInfo& pod, const Cluster& cluster);
bool AllSelect(const std::vector<PodTerm>& terms, const PodInfo& pod, const Cluster& cluster);

// The nodes that take part in a topology spread constraint.
struct NodeScope {
  bool Contains(const NodeInfo& node) const;

  std::vector<Symbol> label_keys;  // A node must have them all.
  Selector node_selector;
  std::optional<std::vector<NodeTerm>> required_nodes;
  std::optional<std::vector<Toleration>> tolerations;  // Absent when taints are ignored.
  BASALT_HASHABLE(NodeScope, label_keys, node_selector, required_nodes, tolerations)
};

struct PodQuery {
  static PodQuery Of(const PodTerm& term) { return {.terms = {term}, .topology_key = term.topology_key}; }
  // For one of the pod's own constraints.
  static PodQuery Of(const Spread& spread, const PodInfo& pod);

  std::vector<PodTerm> terms;  // At least one. A pod counts if they all select it.
  Symbol topology_key;
  std::optional<NodeScope> scope;  // Absent for every node.
  BASALT_HASHABLE(PodQuery, terms, topology_key, scope)
};

}  // namespace basalt
