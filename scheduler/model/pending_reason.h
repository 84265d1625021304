#pragma once

// Why a job waits, and what could end the wait.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/model/refusal.h"

namespace basalt {

// Kinds of change in the cluster that can help a waiting job, as a set of bits.
using ClusterEvents = uint16_t;
inline constexpr ClusterEvents kNodesChanged = 1U
                                               << 0U;  // A node came, or its labels, taints or size changed.
inline constexpr ClusterEvents kResourcesFreed = 1U << 1U;  // A task left its node, or began to.
inline constexpr ClusterEvents kTaskAssigned = 1U << 2U;    // A task came to a node, or its labels changed.
inline constexpr ClusterEvents kQuotaChanged = 1U << 3U;    // A queue changed, or less is claimed of it.
inline constexpr ClusterEvents kVictimsChanged = 1U
                                                 << 4U;  // A task that could not be evicted perhaps can be.
inline constexpr ClusterEvents kResourcesWanted = 1U << 5U;  // A job is about to look for room.
inline constexpr ClusterEvents kDemandGrew = 1U << 6U;       // A queue wants more, so shares may have moved.
inline constexpr ClusterEvents kCheckpointed = 1U << 7U;     // A job may have reported a checkpoint.
inline constexpr ClusterEvents kStorageChanged = 1U << 8U;   // A claim, a volume, a class or an attach limit.
inline constexpr ClusterEvents kAnswered = 1U << 9U;         // A remote plugin has answered, or failed to.
inline constexpr int kEventKinds = 10;

// A task that found no node.
struct FitError {
  bool operator==(const FitError&) const = default;

  std::string pod;
  std::shared_ptr<const Shape> shape;
  std::vector<std::pair<Refusal, int>> nodes;  // How many nodes gave each refusal; together, all of them.
  std::string fault;                           // Instead, what keeps it from every node.
  bool over_quota = false;                     // Its queue could not use a new node either.
};

// Why evicting did not make room. A default one means that it was not tried.
struct PreemptionFailure {
  bool operator==(const PreemptionFailure&) const = default;

  const char* text = nullptr;
  std::vector<std::pair<const char*, int>> protections;  // How many possible victims each reason protects.
  absl::Time until = kNever;  // When the first of them ends, if the job could start once all have.
};

struct PendingReason {
  enum class Cause : uint8_t {
    kNone,
    kNoGroup,
    kGroupFault,
    kNoQueue,
    kQueueFault,
    kQueueNotOpen,
    kTooFewPods,  // The pods that exist and can be placed do not make the minimum.
    kInLine,      // Its queue is first in, first out.
    kAwaitingPlugin,
    kNotAdmitted,
    kQueueLimit,
    kNoNodeFits,
    kPipelined,
    kAwaitingVolumes,
    kBackingOff,
    kNoAction,  // The conf has no action that places such pods.
  };

  bool operator==(const PendingReason&) const = default;

  Cause cause = Cause::kNone;
  Refusal limit;                 // For kNotAdmitted and kQueueLimit.
  FitError fit_error;            // For kNoNodeFits.
  PreemptionFailure preemption;  // For kNoNodeFits and kQueueLimit.
  absl::Time until = kNever;     // For kBackingOff. For kTooFewPods, when it loses its quota.
  std::string fault;  // For kQueueFault, for kAwaitingPlugin once a call has failed, and to add to `limit`.
};

}  // namespace basalt
