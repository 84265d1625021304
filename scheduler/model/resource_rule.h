#pragma once

#include <vector>

#include "scheduler/model/cluster_events.h"
#include "scheduler/model/node.h"
#include "scheduler/model/stores.h"

namespace basalt {

class Cluster;

// What a change to a rule's inputs has made out of date.
struct Outdated {
  std::vector<const Task*> tasks;   // They are derived and charged again, and their jobs are looked at.
  std::vector<Symbol> nodes;        // They are derived again, and every waiting job hears of it.
  std::vector<Symbol> freed_nodes;  // Only something that a filter counts on them has come free.
  bool everything = false;
  ClusterEvents events = 0;
  absl::Time refresh_at = kNever;
};

// A plugin's hook that counts as resources what pods and nodes do not list as such. Rankings, gangs, shares
// and the search for victims then need to know nothing else about it. The switch is enablePredicate.
class ResourceRule {
 public:
  virtual ~ResourceRule() = default;

  // Before each session. It is the place to read what has changed in the stores.
  virtual void Refresh(const Cluster& /*cluster*/, Stores& /*stores*/, absl::Time /*now*/,
                       Outdated& /*outdated*/) {}
  // Each version of every pod comes (+1) and goes (-1), whether or not it has a node.
  virtual void OnPod(const Task& /*task*/, int /*sign*/) {}

  // Whether the next two have anything to say of the pod. It should be quick to tell.
  virtual bool Concerns(const PodInfo& pod) const = 0;
  // Adds what the pod takes on any node. The requests of pods that could run side by side must never add up
  // to more than their node's allocatable; a filter does the exact check.
  virtual void DeriveShape(const PodInfo& /*pod*/, Shape& /*shape*/) const {}
  // Raises `charge`, which begins as the task's requests, to what its queue pays if it runs on that node. The
  // task is there already, with its allocations, or on no node.
  virtual void AddCharge(const Task& /*task*/, const Node& /*node*/, Resources& /*charge*/) const {}

  // May add to `allocatable`, and set `flavors`.
  virtual void DeriveNode(NodeInfo& /*node*/) const {}
};

}  // namespace basalt
