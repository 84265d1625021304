#pragma once

#include "scheduler/cache/room_keeper.h"
#include "scheduler/controllers/batch_controllers.h"
#include "scheduler/controllers/podgroup_controller.h"
#include "scheduler/controllers/queue_controller.h"
#include "scheduler/daemon/dry_run.h"
#include "scheduler/daemon/feeds.h"
#include "scheduler/daemon/remnants.h"
#include "scheduler/daemon/status_writer.h"
#include "scheduler/daemon/workload_route.h"

namespace basalt {

// Decodes each kind that the scheduler watches, and tells every part that keeps something of it. It belongs
// to the loop's thread.
class Intake {
 public:
  struct Parts {
    Cache& cache;
    RoomKeeper& room;
    Remnants& remnants;
    StatusWriter& statuses;
    DryRun& dry_run;
    PodGroupController& podgroups;
    QueueController& queues;
    BatchControllers& batch;
    WorkloadRoute& route;
  };

  Intake(Feeds& feeds, const DaemonOptions& options, Parts to) : feeds_(feeds), options_(options), to_(to) {}

  // Each takes effect once.
  void Start();
  // Only one plugin reads them, and their status changes with every pod. It does nothing before `Start`.
  void WatchQuotas();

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

  Feeds& feeds_;
  const DaemonOptions& options_;
  const Parts to_;
  bool watching_quotas_ = false;
};

}  // namespace basalt
