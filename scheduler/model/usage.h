#pragma once

#include <algorithm>

#include "scheduler/model/resources.h"
#include "scheduler/model/task.h"

namespace basalt {

// What the tasks on a node or in a queue take up, by presence.
struct Usage {
  // What is not available to a newcomer. Arriving tasks move into the room of leaving ones, so the two
  // overlap: with 4 CPUs leaving and 6 arriving, 6 are taken now and soon; with 6 leaving and 4
  // arriving, 6 now and 4 soon.
  Amount Taken(const ResourceName& name, Horizon horizon) const {
    const Amount passing =
        horizon == Horizon::kNow ? std::max(leaving[name], arriving[name]) : arriving[name];
    return SaturatingAdd(staying[name], passing);
  }

  // `presence` is not kNone.
  Tally& operator[](Presence presence) {
    if (presence == Presence::kStaying) return staying;
    return presence == Presence::kLeaving ? leaving : arriving;
  }

  Tally staying;
  Tally leaving;
  Tally arriving;
};

}  // namespace basalt
