#pragma once

#include "absl/strings/string_view.h"

// The annotations that are read or written at the edge. Plugins declare their own.
namespace basalt::codec {

// On pods.
inline constexpr absl::string_view kGroupName = "scheduling.k8s.io/group-name";
inline constexpr absl::string_view kQueueName = "scheduling.volcano.sh/queue-name";
inline constexpr absl::string_view kTaskPriority = "volcano.sh/task-priority";
inline constexpr absl::string_view kNumaPolicy = "volcano.sh/numa-topology-policy";
inline constexpr absl::string_view kTopologyMode = "volcano.sh/network-topology-mode";
inline constexpr absl::string_view kTopologyTier = "volcano.sh/network-topology-highest-tier";
inline constexpr absl::string_view kPlaced = "basalt.sh/placed";
inline constexpr absl::string_view kBoundInQueue = "basalt.sh/queue";
inline constexpr absl::string_view kJobQueueName = "volcano.sh/queue-name";
inline constexpr absl::string_view kQueueGate = "scheduling.volcano.sh/queue-allocation-gate";  // And a gate.

// On the workloads that own pods.
inline constexpr absl::string_view kGroupMinMember = "scheduling.volcano.sh/group-min-member";

// On PodGroups.
inline constexpr absl::string_view kNoSurplus = "basalt.sh/no-surplus";  // And on pods.
inline constexpr absl::string_view kHadMinimum = "basalt.sh/had-minimum";
inline constexpr absl::string_view kEvictedAt = "basalt.sh/evicted-at";
inline constexpr absl::string_view kSucceeded = "basalt.sh/succeeded-requests";
inline constexpr absl::string_view kCollected = "basalt.sh/collected";
inline constexpr absl::string_view kHold = "basalt.sh/hold";
inline constexpr absl::string_view kMove = "basalt.sh/move";
inline constexpr absl::string_view kOnPodLoss = "basalt.sh/on-pod-loss";

// On Queues.
inline constexpr absl::string_view kClosedByParent = "volcano.sh/closed-by-parent";

// On nodes.
inline constexpr absl::string_view kExtraCpu = "volcano.sh/oversubscription-cpu";
inline constexpr absl::string_view kExtraMemory = "volcano.sh/oversubscription-memory";

// On a PodGroup's `Evict` event: how many pods went, and the sum of the time that they lost.
inline constexpr const char* kEvictedPods = "basalt.sh/evicted-pods";
inline constexpr const char* kLostWork = "basalt.sh/lost-work";

}  // namespace basalt::codec
