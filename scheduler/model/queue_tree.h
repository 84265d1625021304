#pragma once

#include <string>

#include "scheduler/model/cluster.h"

namespace basalt {

// Where a queue's `spec.parent` puts it.
struct TreePlace {
  Queue* parent = nullptr;  // Null for `root`, for its children while it is missing, and with a fault.
  std::string fault;        // Why the way up does not end at `root`.
};

TreePlace PlaceInTree(const Cluster& cluster, const Queue& queue);

Symbol ParentNameOf(const Queue& queue);

}  // namespace basalt
