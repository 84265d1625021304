#pragma once

#include <set>

#include "scheduler/controllers/batch_controllers.h"
#include "scheduler/controllers/podgroup/podgroup_controller.h"
#include "scheduler/controllers/queue/queue_controller.h"
#include "scheduler/executor/dry_run.h"
#include "scheduler/executor/eviction_recovery.h"
#include "scheduler/executor/status_writer.h"
#include "scheduler/kube/watch/informers.h"
#include "scheduler/server/checkpoint_endpoint.h"

namespace basalt {

// Decodes each kind that the scheduler watches, and tells every part that keeps something of it. It belongs
// to the loop's thread.
class EventHandlers {
 public:
  struct Parts {
    Cache& cache;

    EvictionRecovery& recovery;
    StatusWriter& statuses;
    DryRun& dry_run;
    PodGroupController& podgroups;
    QueueController& queues;
    BatchControllers& batch;
    CheckpointEndpoint& route;
  };

  EventHandlers(Informers& informers, const DaemonOptions& options, Parts to)
      : informers_(informers), options_(options), to_(to) {}

  // Each takes effect once.
  void Start();
  // For what a plugin needs. It goes on after a conf without that plugin, and does nothing before `Start`.
  void Watch(const Input& input);

 private:
  struct DecodedGroup {
    GroupInfo info;
    kube::Revision revision;
    jobs::Controller job;
  };

  void PutNode(NodeInfo node);
  void PutPod(codec::DecodedPod pod);
  void RemovePod(const std::string& uid);
  void PutGroup(DecodedGroup group);
  void RemoveGroup(const JobKey& key);
  void PutNamespace(NamespaceInfo info);
  void PutQueue(const codec::DecodedQueue& queue);
  void RemoveQueue(const Symbol& name);

  Informers& informers_;
  const DaemonOptions& options_;
  const Parts to_;
  std::set<Input> watched_;
  std::set<Input> forbidden_;
};

}  // namespace basalt
