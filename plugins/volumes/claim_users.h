#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "scheduler/model/cluster.h"
#include "scheduler/model/storage.h"

namespace basalt {

// What a task's node means for its claims that wait for their first consumer.
struct VolumeChoices : Allocation {
  struct Choice {
    ClaimKey claim;
    Symbol volume;     // Empty if one is to be provisioned.
    int refusals = 0;  // How often the claim's provisioner had given up by then.
  };

  std::vector<Choice> list;
};

// Which tasks on nodes use each claim, and which free volume is assumed for a claim that is still unbound. A
// volume is assumed when the claim's first user is assigned, and let go with its last, or when the claim gets
// another.
class ClaimUsers {
 public:
  void CountTask(const Cluster& cluster, const Task& task, int sign);

  absl::Span<const Task* const> UsersOf(const ClaimKey& claim) const;

  // The volume that the claim is bound to, that names it, or that is assumed for it. Null if there is none.
  const VolumeInfo* VolumeOf(const Storage& storage, const ClaimInfo& claim) const;

  // The free volumes that satisfy the claim and are assumed for no other, the smallest first.
  std::vector<const VolumeInfo*> OffersTo(const Storage& storage, const ClaimInfo& claim) const;

  // For each claim, the volume that it has, or else the smallest free one that the node reaches.
  VolumeChoices Choose(const Storage& storage, const PodInfo& pod, const Node& node) const;
  // Assumes those of the volumes that are still free, for claims that have none. Their pod must be on its
  // node.
  void Assume(const Storage& storage, const VolumeChoices& choices);

 private:
  struct Entry {
    std::vector<const Task*> users;
    Symbol volume;
  };

  bool IsAssumed(const Storage& storage, const Symbol& volume) const;

  absl::flat_hash_map<ClaimKey, Entry> entries_;
  absl::flat_hash_map<Symbol, ClaimKey> assumed_;  // By volume.
};

// The pod's claims that exist, the smallest first, so that each takes the smallest volume that will do.
std::vector<const ClaimInfo*> ClaimsOf(const Storage& storage, const PodInfo& pod);

// The class of an unbound claim that waits for a pod to be given a node. Otherwise null.
const StorageClassInfo* LateClassOf(const Storage& storage, const ClaimInfo& claim);

}  // namespace basalt
