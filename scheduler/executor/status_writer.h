#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "scheduler/codec/pod.h"
#include "scheduler/codec/queue.h"
#include "scheduler/executor/context.h"
#include "scheduler/executor/message_throttle.h"
#include "scheduler/kube/reconciler.h"

namespace basalt {

// Makes PodGroups, waiting pods and Queues say what `cache/status.h` wants them to, with the events that go
// with each change. It writes only where the two differ. It belongs to the loop's thread.
class StatusWriter {
 public:
  explicit StatusWriter(const Context& context);

  // Until this is called, objects are only remembered.
  void Start();

  void OnPod(const PodInfo& pod, std::optional<kube::Revision> revision);
  void OnPodRemoved(const std::string& uid);
  void OnGroup(const JobKey& key, kube::Revision revision);
  void OnGroupRemoved(const JobKey& key);
  void OnQueue(const codec::DecodedQueue& queue);
  void OnQueueRemoved(const Symbol& name);

  void OnJobsChanged(const std::vector<JobKey>& jobs);
  void OnQueueStateChanged(const std::vector<Symbol>& queues);

  // Null unless the API server has it.
  const kube::Revision* FindGroup(const JobKey& key) const { return groups_.Find(key); }

 private:
  void SweepSoon();
  void Sweep();
  std::optional<Update> PrepareGroup(const JobKey& key, const kube::Revision& revision);
  std::optional<Update> PreparePod(const std::string& uid, const kube::Revision& revision);
  std::optional<Update> PrepareQueueState(const Symbol& name, const kube::Revision& revision) const;
  std::optional<Resources> AllocationToWrite(const Symbol& queue) const;

  const Context& context_;
  Reconciler<JobKey> groups_;
  Reconciler<std::string> pods_;  // By UID.
  Reconciler<Symbol> queues_;
  Reconciler<Symbol>
      queue_states_;  // Plugins' state is in annotations, which a write of the status cannot change.
  MessageThrottle<JobKey> reworded_groups_{context_.api.loop(),
                                           [this](const JobKey& key) { groups_.Enqueue(key); }};
  MessageThrottle<std::string> reworded_pods_{context_.api.loop(),
                                              [this](const std::string& uid) { pods_.Enqueue(uid); }};
  absl::btree_map<Symbol, std::optional<Resources>> stored_allocations_;

  bool started_ = false;
  bool sweep_due_ = false;
  absl::btree_set<JobKey> unswept_jobs_;
};

}  // namespace basalt
