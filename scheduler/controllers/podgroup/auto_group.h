#pragma once

// The auto-created PodGroup of pods that name none. It starts from the rules of Volcano's podgroup
// controller.

#include <vector>

#include "scheduler/controllers/job/render/group_update.h"
#include "scheduler/controllers/podgroup/workload.h"
#include "scheduler/model/objects.h"

namespace basalt {

// One owner's pods in one queue.
struct GroupPods {
  std::vector<const PodInfo*> live;  // Not empty.
  int32_t succeeded = 0;             // Those that still exist, which the scheduler counts as members.
  int32_t elsewhere = 0;             // The owner's live pods in other queues.
  int32_t in_other_versions = 0;     // The bound pods of its Deployment's other ReplicaSets.
};

absl::string_view QueueNamedBy(const PodInfo& pod);

// The newest pod stands for all, since it has the owner's present template.
//
// The minimum is the gang size, but no more than the pods that can come: a workload of 2 replicas with a gang
// size of 3 has a minimum of 2. In a rollout the pods of the other version count for the gang, because they
// free their resources only as these start.
jobs::GroupTemplate AutoGroupTemplate(GroupPods pods, const OwnerWorkload& workload);

Json NewAutoGroup(const JobKey& key, const codec::Owner& owner, const jobs::GroupTemplate& wanted);

// Whether a podgroup controller, Basalt's or Volcano's, made this PodGroup. Otherwise it is a user's.
bool IsAutoGroupOf(JsonView group, const codec::Owner& owner);

}  // namespace basalt
