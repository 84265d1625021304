#pragma once

#include <string>
#include <vector>

#include "scheduler/model/stores.h"
#include "scheduler/topology/hyper_node_reader.h"
#include "scheduler/topology/label_levels.h"

namespace basalt::topology {

// Keeps the tree up to date. It comes from the first of these that there is: HyperNodes, the levels that the
// conf names, Volcano's label discovery, and well-known labels.
class Network {
 public:
  struct Sources {
    Levels levels;
    Symbol discovery_ns{"volcano-system"};
    Symbol discovery_name{"volcano-controller-configmap"};
  };

  explicit Network(Sources sources) : sources_(std::move(sources)) {}

  std::vector<Input> Needs() const;

  // It takes almost no time unless a source or a node's labels have changed, which never happens in a
  // session.
  const Tree& Refresh(const Cluster& cluster);

  const Tree& tree() const { return tree_; }
  uint64_t version() const { return version_; }  // Grows with each new tree.
  // Why the tree is empty, if a source is there and cannot be read or names no node.
  const std::string& fault() const { return fault_; }

 private:
  // Each returns whether something has changed.
  bool RefreshDiscovery(const Cluster& cluster);
  bool RefreshLabels(const Cluster& cluster);
  void Rebuild(const Cluster& cluster);

  const Sources sources_;
  HyperNodeReader hyper_nodes_;
  bool hyper_nodes_readable_ = true;
  Symbol discovery_text_;
  absl::StatusOr<std::vector<Levels>> discovered_ = std::vector<Levels>();

  // Of each node, by index: the labels that can matter, or nothing if it is not present.
  std::vector<std::optional<Labels>> labels_;
  uint64_t nodes_version_ = 0;

  Tree tree_;
  uint64_t version_ = 0;
  std::string fault_;
};

}  // namespace basalt::topology
