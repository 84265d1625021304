#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/cache/cache.h"
#include "scheduler/codec/pod.h"
#include "scheduler/loop/dispatcher.h"
#include "scheduler/loop/recorder.h"

namespace basalt {

// Gives a group to pods that name none. It belongs to the loop's thread.
//
// The group is first implied in the cache, so that the pods are scheduled at once; for a workload's pods that
// takes one read of the workload. This much happens in every process. The one that has been started also
// creates the PodGroup, names it on the pods, and deletes it when the last of them has gone.
class PodGroupController {
 public:
  PodGroupController(Cache& cache, Dispatcher& api, Recorder& recorder,
                     std::function<void()> on_cache_changed)
      : cache_(cache), api_(api), recorder_(recorder), on_cache_changed_(std::move(on_cache_changed)) {}

  void Start();

  // Call these just before the cache is told.
  void OnPod(const codec::DecodedPod& pod);
  void OnPodRemoved(const std::string& uid);
  void OnGroupChanged(const JobKey& key);

  // Acts on the changes so far. Call it before a session, while the cache is in step.
  void Settle();

 private:
  struct Group {
    codec::Owner owner;
    bool reading_owner = false;
    std::string manifest;  // Of the implied group, until its creation begins.
  };

  void Review(const JobKey& key);
  void CreateIfStarted(const JobKey& key, Group& group);
  Errand Imply(JobKey key, std::shared_ptr<Group> group);
  Errand Create(JobKey key, std::string manifest);
  Errand Retire(JobKey key, std::string owner_uid);
  Errand NameGroupOn(std::string pod_uid);
  void Warn(const JobKey& key, const std::string& message);

  Cache& cache_;
  Dispatcher& api_;
  Recorder& recorder_;
  const std::function<void()> on_cache_changed_;

  bool started_ = false;
  absl::flat_hash_map<JobKey, std::shared_ptr<Group>> groups_;  // Those that have pods.
  absl::btree_set<JobKey> changed_;
  absl::flat_hash_set<std::string> unnamed_pods_;  // By UID.
};

}  // namespace basalt
