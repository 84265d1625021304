#pragma once

#include <optional>

#include "scheduler/kube/reconciler.h"
#include "scheduler/kube/watch/watcher.h"
#include "scheduler/topology/hyper_node_reader.h"

namespace basalt {

// Keeps each HyperNode's `status.nodeCount`, and its condition `Valid`. It belongs to the loop's thread.
class HyperNodeController {
 public:
  HyperNodeController(const Cluster& cluster, kube::Client& client, WriteQueue& api, EventRecorder& recorder);

  void Start();
  // Call it after nodes or HyperNodes may have changed. It takes almost no time if they have not.
  void Follow();

 private:
  std::optional<Update> Prepare(const Symbol& name, const kube::Revision& revision) const;

  const Cluster& cluster_;
  kube::Client& client_;
  WriteQueue& api_;
  topology::HyperNodeReader reader_;
  absl::btree_map<Symbol, topology::HyperNodeReader::Finding> findings_;
  bool reading_due_ = false;
  Reconciler<Symbol> writer_;
  std::optional<kube::Watcher> watcher_;  // Last, so that it stops before the rest is destroyed.
};

}  // namespace basalt
