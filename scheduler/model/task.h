#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "scheduler/model/allocation.h"
#include "scheduler/model/objects.h"

namespace basalt {

struct Job;
struct Node;
struct SubGroup;

enum class TaskState : uint8_t {
  kGated,             // Has scheduling gates.
  kWaiting,           // Needs a node.
  kPipelined,         // Has a node on which it cannot be bound yet, as while other pods release it.
  kAllocated,         // Given a node in this session; the plan will bind it.
  kBinding,           // Its bind is on the way to the API server.
  kBound,             // Has a node, whether its containers run yet or not.
  kPendingEviction,   // A victim that runs on until an `EvictionNotice` ends. It can still be reprieved.
  kReleasing,         // Evicted or being deleted: it uses its resources, but not for long.
  kStuckTerminating,  // Still there long after its grace period, so nobody counts on its resources.
  kNominated,         // Another scheduler's pod, for which that scheduler has preempted on a node.
  kDeleted,           // Counts for nothing: it is being deleted, and has ended or never had a node.
  kSucceeded,
  kFailed,
};
inline constexpr size_t kTaskStateCount = static_cast<size_t>(TaskState::kFailed) + 1;

// How a task counts in the usage of its node and its queue.
enum class Presence : uint8_t {
  kNone,
  kUsed,       // There now and soon.
  kReleasing,  // There now, but not soon.
  kPipelined,  // Not there yet, but its resources are kept from everyone else, now and soon.
};

// When a placement would take effect: now, or once the releasing tasks have gone. What is free then is what
// Volcano calls Idle and FutureIdle.
enum class Horizon : uint8_t { kNow, kSoon };

constexpr Presence PresenceOf(TaskState state) {
  switch (state) {
    case TaskState::kPipelined:
    case TaskState::kNominated:
      return Presence::kPipelined;
    case TaskState::kAllocated:
    case TaskState::kBinding:
    case TaskState::kBound:
    case TaskState::kStuckTerminating:
      return Presence::kUsed;
    case TaskState::kPendingEviction:
    case TaskState::kReleasing:
      return Presence::kReleasing;
    default:
      return Presence::kNone;
  }
}

// What few tasks ever need: failed writes, and those that are under way.
struct RetryState {
  std::string bind_error;  // The API server's last refusal, and the node that it was for.
  Symbol bind_node;
  absl::Time refused_since = kNever;
  int refusals = 0;
  absl::Time retry_at = kNever;                          // When to send the refused bind again.
  absl::Time not_placed_before = absl::InfinitePast();   // After its bind was given up.
  absl::Time not_evicted_before = absl::InfinitePast();  // After its eviction failed.
  JobKey preemptor;                                      // While it is kPendingEviction.
  Labels annotating;  // What plans have written and the pod does not show yet. An empty value is a removal.
};

// A pod in the cluster. `Cluster` owns it, and alone changes `pod`, `state`, `node` and `job`.
struct Task {
  const Shape& shape() const { return *pod.shape; }
  const Labels& annotations() const { return pod.annotations; }
  const Resources& requests() const { return pod.shape->requests; }
  // What its job and its queue count for it. On a node that can be more than its requests; see
  // `ResourceRule`.
  const Resources& charged() const { return own_charge ? *own_charge : requests(); }
  Presence presence() const { return PresenceOf(state); }
  bool terminating() const { return state == TaskState::kReleasing || state == TaskState::kStuckTerminating; }

  // It has a node and keeps it: it counts for its job's minimum and is charged to its queue.
  bool assigned() const { return state >= TaskState::kPipelined && state <= TaskState::kBound; }
  // It is assigned but not bound, so taking its node away destroys nothing.
  bool assumed() const { return state == TaskState::kPipelined || state == TaskState::kAllocated; }

  // When it first ran: its containers' first start while none has restarted, else when it was bound. A
  // crash loop therefore never moves it. `kNever` for a task that is not bound.
  absl::Time first_ran() const { return pod.started != kNever && !pod.restarted ? pod.started : bound_at; }

  RetryState& EnsureRetryState() {
    if (!retry) retry = std::make_unique<RetryState>();
    return *retry;
  }

  PodInfo pod;
  Symbol role;           // Its `volcano.sh/task-spec`.
  int32_t ordinal = -1;  // The number that its name ends in, as in `train-worker-3`.
  TaskState state = TaskState::kDeleted;
  Node* node = nullptr;  // Set exactly when it has a presence.
  Job* job = nullptr;    // Null for another scheduler's pod.

  SubGroup* sub_group = nullptr;  // Null unless it matches a policy of its job.
  absl::Time bound_at = kNever;
  bool evicted = false;  // Chosen as a victim, whether or not the API server shows it yet.
  bool checked = false;  // A session has seen this version of its labels and annotations.
  // While it lacks a node in a capped queue: whether the pods ahead of it leave it enough quota. Unset until
  // judged.
  std::optional<bool> within_capability;
  std::unique_ptr<RetryState> retry;
  Allocations allocations;                      // From when a session gave it its node. They are not stored.
  std::unique_ptr<const Resources> own_charge;  // Null while it is charged its requests.
  mutable ParsedSettings settings;

  uint32_t node_slot = 0;       // Its index in `node->tasks`.
  uint32_t job_slot = 0;        // Its index in `job->tasks`.
  uint32_t sub_group_slot = 0;  // Its index in `sub_group->tasks`.
};

}  // namespace basalt
