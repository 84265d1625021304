#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/time/time.h"

namespace basalt {

// A time that is not set.
inline constexpr absl::Time kNever = absl::InfiniteFuture();

// Kinds of change in the cluster that can help a waiting job, as a set of bits.
using ClusterEvents = uint16_t;
inline constexpr ClusterEvents kNodesChanged = 1U << 0U;     // A node came, or was changed.
inline constexpr ClusterEvents kResourcesFreed = 1U << 1U;   // A task left its node, or began to.
inline constexpr ClusterEvents kTaskAssigned = 1U << 2U;     // A task came to a node, or its labels changed.
inline constexpr ClusterEvents kQuotaChanged = 1U << 3U;     // A queue changed, or its jobs need less of it.
inline constexpr ClusterEvents kVictimsChanged = 1U << 4U;   // A protected task may now be evictable.
inline constexpr ClusterEvents kResourcesWanted = 1U << 5U;  // A job is about to look for nodes.
inline constexpr ClusterEvents kDemandGrew = 1U << 6U;  // A queue requests more, so shares may have moved.
inline constexpr ClusterEvents kAnnotated = 1U << 7U;   // A running pod's annotations or conditions changed.
inline constexpr ClusterEvents kInputChanged = 1U << 8U;  // An object of a plugin's `Input` changed.
inline constexpr ClusterEvents kAnswered = 1U << 9U;  // Another program has answered a plugin, or failed to.
inline constexpr int kEventKinds = 10;

// When a waiting job is worth another try: after any of the events, or at the time.
struct QueueingHint {
  bool operator==(const QueueingHint&) const = default;
  void Add(const QueueingHint& other) {
    changes |= other.changes;
    at = std::min(at, other.at);
  }

  ClusterEvents changes = 0;
  absl::Time at = kNever;
};

}  // namespace basalt
