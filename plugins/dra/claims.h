#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "plugins/dra/pool.h"
#include "scheduler/model/cluster.h"

namespace basalt::dra {

using SharedAllocation = std::shared_ptr<const ClaimAllocation>;

// A task's devices on its node.
struct DeviceChoice : Allocation {
  struct OfClaim {
    ObjectName name;
    std::shared_ptr<const ClaimSpec> spec;
    SharedAllocation allocation;
    bool for_extended_resources = false;
  };
  // Which request of the claim for extended resources serves a container.
  struct Mapping {
    Symbol container;
    ResourceName resource;
    Symbol request;
  };

  bool provisional() const override { return true; }

  bool complete = false;  // False on a node that drains for it, and has no free devices yet.
  std::vector<OfClaim> claims;
  std::vector<Mapping> mappings;
};

// A write to a claim's status that may still land. It cannot once the claim has another version.
struct PendingWrite {
  std::string version;
  SharedAllocation allocation;  // Null if it takes a reservation back.
  absl::Time expires;
};
// It outlives a conf.
struct PendingWrites {
  absl::flat_hash_map<ObjectName, PendingWrite> by_claim;
};

// Which allocations count as taken.
enum class View : uint8_t {
  kNow,
  kSoon,  // Not those that end with the pods that are releasing.
  kFirm,  // Not those that Basalt has only assumed.
  kNone,
};

// The name under which a pod's claim is kept. Before the claim is made, that is one of Basalt's own.
ObjectName ClaimNameOf(const PodInfo& pod, const ResourceClaimUse& use);

// The claims with their pods, and who has which device.
class Claims {
 public:
  struct Holder {
    const Task* task = nullptr;
    bool pays = false;  // Its queue is charged for the claim through this task.
  };

  struct Entry {
    bool IsFirm() const;
    bool IsPaidFor(const Task& task) const;

    std::shared_ptr<const ResourceClaimInfo> info;  // Null if it does not exist.
    std::optional<PendingWrite> write;
    std::vector<const Task*> consumers;  // The pods that name it and have not ended.
    std::vector<Holder> holders;         // Those that are on nodes.
    std::vector<std::string> departed;   // The UIDs of pods that have left their nodes.
    // The API server's, else that of `write`, else one that a holder assumes.
    SharedAllocation allocation;
  };

  void Refresh(const Cluster& cluster, Stores& stores, absl::Time now, bool first, Outdated& outdated);
  void CountPod(const Task& task, int sign);
  void CountHolder(const Task& task, int sign);
  void NoteWrite(PendingWrites& store, const ObjectName& name, const PendingWrite& write);

  // Null when unknown.
  const Entry* Find(const ObjectName& name) const;
  // The claim's, or while the pod has none yet its template's.
  std::shared_ptr<const ClaimSpec> SpecOf(const PodInfo& pod, const ResourceClaimUse& use) const;
  bool is_local() const { return is_local_; }

  // Valid until the next call.
  const PoolUsage& UsageOf(const std::shared_ptr<const Pool>& pool, View view) const;
  // Whether other claims leave the claim its devices of this pool.
  bool FitsBesideOthers(const Entry& claim, const Pool& pool, View view) const;

 private:
  struct InPool {
    std::vector<const Entry*> claims;
    std::shared_ptr<const Pool> counted;  // That `usage` is of.
    std::array<std::optional<PoolUsage>, 4> usage;
  };

  void Follow(const Cluster& cluster, Stores& stores, const ObjectName& name, Outdated& outdated);
  void ExpireWrites(PendingWrites& store, absl::Time now, std::vector<ObjectName>& changed);
  bool IsReleasing(const Entry& claim) const;
  bool Counts(const Entry& claim, View view) const;
  // After every change to the entry. It may remove it.
  void Update(const ObjectName& name, Entry& entry);

  absl::node_hash_map<ObjectName, Entry> entries_;
  absl::flat_hash_map<ObjectName, std::shared_ptr<const ClaimSpec>> templates_;
  mutable absl::node_hash_map<PoolId, InPool> by_pool_;
  mutable InPool unused_;                      // Stands for every pool that no claim uses.
  absl::flat_hash_set<ObjectName> unsettled_;  // Their pods may have to be counted anew.
  absl::Time next_expiry_ = kNever;
  bool is_local_ = false;
};

}  // namespace basalt::dra
