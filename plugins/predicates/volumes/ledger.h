#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "scheduler/model/cluster.h"

namespace basalt {

// Which tasks on nodes use each claim, and which free volume is set aside for a claim that is still unbound.
// A volume is set aside when the claim's first user is assigned, and let go with its last, or when the claim
// gets another.
class ClaimLedger {
 public:
  void CountTask(const Cluster& cluster, const Task& task, int sign);

  absl::Span<const Task* const> UsersOf(const ClaimKey& claim) const;

  // The volume that the claim is bound to, that names it, or that is set aside for it. Null if there is none.
  const VolumeInfo* VolumeOf(const Storage& storage, const ClaimInfo& claim) const;

  // The free volumes that satisfy the claim and are set aside for no other, the smallest first.
  std::vector<const VolumeInfo*> OffersTo(const Storage& storage, const ClaimInfo& claim) const;

  // Sets volumes aside for the assigned task's claims that have none, if there are any that its node reaches.
  void SetAside(const Storage& storage, const Task& task);

 private:
  struct Entry {
    std::vector<const Task*> users;
    Symbol volume;
  };

  bool IsSetAside(const Storage& storage, const Symbol& volume) const;

  absl::flat_hash_map<ClaimKey, Entry> entries_;
  absl::flat_hash_map<Symbol, ClaimKey> set_aside_;  // By volume.
};

// The pod's claims that exist, the smallest first, so that each takes the smallest volume that will do.
std::vector<const ClaimInfo*> ClaimsOf(const Storage& storage, const PodInfo& pod);

// The class of an unbound claim that waits for a pod to be given a node. Otherwise null.
const StorageClassInfo* LateClassOf(const Storage& storage, const ClaimInfo& claim);

}  // namespace basalt
