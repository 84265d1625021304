#pragma once

#include <cstdint>
#include <vector>

#include "scheduler/model/objects.h"
#include "scheduler/model/task.h"
#include "scheduler/model/usage.h"

namespace basalt {

// A node and the tasks on it. `Cluster` owns and changes it.
struct Node {
  const Symbol& name() const { return info.name; }
  const Labels& annotations() const { return info.annotations; }

  // Negative on a node that has shrunk below its pods.
  Amount Free(const ResourceName& resource, Horizon horizon) const {
    return info.allocatable[resource] - usage.Taken(resource, horizon);
  }

  // Of every resource, and never negative.
  Resources Free(Horizon horizon) const {
    Resources free;
    info.allocatable.ForEach([&](const ResourceName& resource, Amount /*amount*/) {
      free.Set(resource, std::max<Amount>(0, Free(resource, horizon)));
    });
    return free;
  }

  // Of a cordoned or unready node, only what is in use.
  Resources UsableCapacity() const {
    return info.ready && !info.cordoned ? info.allocatable : info.allocatable.Min(usage.used.total());
  }

  NodeInfo info;
  // False while pods name a node that the API server does not have. Their usage is kept for its return.
  bool present = false;
  bool has_accelerators = false;
  uint32_t removals = 0;  // How often it has stopped being present.
  uint32_t index = 0;     // Dense. It is reused once the node and its pods are gone.

  Usage usage;
  Tally scoring_padding;     // Of the tasks that count as used or pipelined.
  std::vector<Task*> tasks;  // Of every presence, in no meaningful order.

  // Its place in the list of nodes by last change.
  uint64_t version = 0;
  uint64_t redefined = 0;  // The last version at which `info` or `present` changed.
  Node* older = nullptr;
  Node* newer = nullptr;

  int32_t vacant_slots = 0;  // See `KeptSlot`.
  mutable ParsedSettings settings;
};

}  // namespace basalt
