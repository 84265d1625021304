#pragma once

#include <algorithm>

#include "scheduler/model/checkpoint.h"
#include "scheduler/model/node.h"
#include "scheduler/session/plan.h"

namespace basalt {

// A plan's entry for a victim, with the work that it loses by going now.
inline Eviction EvictionOf(const Task& victim, absl::Time now) {
  const absl::Time since = UnsavedSince(victim);
  return {PodRef::Of(victim.pod), victim.node->name(), victim.job->key,
          std::max(absl::ZeroDuration(), now - since), since == victim.job->checkpoint.at};
}

}  // namespace basalt
