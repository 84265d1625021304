#pragma once

#include <algorithm>

#include "scheduler/model/resources.h"
#include "scheduler/model/task.h"

namespace basalt {

// What the tasks on a node or in a queue take up, by presence.
struct Usage {
  // What is not available to a newcomer. Pipelined tasks take over the resources of releasing ones, so the
  // two overlap: with 4 CPUs releasing and 6 pipelined, 6 are taken now and soon; with 6 releasing and 4
  // pipelined, 6 now and 4 soon.
  Amount Taken(const ResourceName& name, Horizon horizon) const {
    const Amount passing =
        horizon == Horizon::kNow ? std::max(releasing[name], pipelined[name]) : pipelined[name];
    return SaturatingAdd(used[name], passing);
  }

  // `presence` is not kNone.
  Tally& operator[](Presence presence) {
    if (presence == Presence::kUsed) return used;
    return presence == Presence::kReleasing ? releasing : pipelined;
  }

  Tally used;
  Tally releasing;
  Tally pipelined;
};

}  // namespace basalt
