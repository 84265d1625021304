#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "scheduler/cache/cache.h"
#include "scheduler/controllers/podgroup/auto_group.h"
#include "scheduler/controllers/podgroup/podgroup_writer.h"
#include "scheduler/controllers/podgroup/workload_watch.h"

namespace basalt {

// Gives groups to pods that name none, and keeps them in step with those pods and their owner. It belongs to
// the loop's thread.
//
// An owner has one group for each queue that its pods name. The first is `podgroup-<UID>`, as in Volcano, and
// the others have a fingerprint of their queue after that.
//
// A group, or a change to it, goes into the cache first, so that the pods are scheduled by it at once. This
// much happens in every process that schedules. The one that has been started also writes the PodGroup, names
// it on the pods, and deletes it when the last of them has gone.
class PodGroupController {
 public:
  PodGroupController(Cache& cache, kube::Client& client, WriteQueue& api, EventRecorder& recorder,
                     std::function<void()> on_cache_changed);

  void Start();

  // Call these just before the cache is told. `OnPod` may give the pod another of its owner's groups.
  void OnPod(codec::DecodedPod& pod);
  void OnPodRemoved(const std::string& uid);
  void OnGroup(const JobKey& key, const kube::Revision& revision);
  void OnGroupRemoved(const JobKey& key);
  void OnDefaultQueueChanged(const Symbol& ns);

  // Acts on the changes so far. Call it before a session, while the cache is in step.
  void Sync();

 private:
  struct OwnedPod {
    JobKey owner;
    Symbol named;    // The group in its annotation.
    Symbol moved;    // The group that it has been given instead.
    Symbol written;  // The group that is being put in its annotation.
  };

  // It is known by the key of its first group.
  struct Owner {
    codec::Owner reference;
    absl::btree_set<Symbol> groups;         // Those that have pods.
    std::optional<OwnerWorkload> workload;  // Empty until it has been read.
    std::optional<OwnerWorkload> watched;   // What the watch has shown during a read.
    Symbol deployment;                      // What it is listed under in `replica_sets_`.
    int32_t bound = 0;                      // How many of its live pods are.
    bool stale = false;                     // `workload` is to be read again.
    bool reading = false;
    bool pods_changed = false;  // One has come or gone since it was last reconciled.
  };
  using OwnerRef = std::shared_ptr<Owner>;

  void OnWorkload(const kube::ObjectId& id, const OwnerWorkload& workload);
  void EnqueueOwnerOf(const JobKey& group);
  void EnqueueAll();

  void Reconcile(const JobKey& key);
  // The owner's pods in a group. Other pods may name the group too.
  std::vector<const PodInfo*> PodsIn(const JobKey& owner, const Symbol& group) const;
  bool IsUsers(const JobKey& group, const Owner& owner) const;
  void SortByQueue(const JobKey& key, Owner& owner);
  void NameGroupOn(const PodInfo& pod);
  void ReadIfNeeded(const JobKey& key, const OwnerRef& owner, int32_t live_pods);
  Detached Read(JobKey key, OwnerRef owner, kube::Resource resource);
  // Notes how many pods it has bound, and returns how many its Deployment's other ReplicaSets have.
  int32_t CountVersions(const JobKey& key, Owner& owner, int32_t bound);
  void ReconcileGroup(const JobKey& key, const Owner& owner, GroupPods pods);
  void UseSpec(const JobKey& key, GroupSpec spec);
  void Retire(const JobKey& key, const Owner& owner);

  Cache& cache_;
  WriteQueue& api_;
  const std::function<void()> on_cache_changed_;

  absl::flat_hash_map<JobKey, OwnerRef> owners_;        // Those that have pods.
  absl::flat_hash_map<std::string, OwnedPod> pods_;     // By UID.
  absl::flat_hash_map<JobKey, kube::Revision> stored_;  // The PodGroups whose names an owner could have.
  absl::flat_hash_map<JobKey, absl::btree_set<JobKey>> replica_sets_;  // By their Deployment's UID.
  absl::btree_set<JobKey> changed_;                                    // Owners.
  PodGroupWriter writer_;
  WorkloadWatch watch_;  // Last, so that it stops before the rest is destroyed.
};

}  // namespace basalt
