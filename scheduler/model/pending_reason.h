#pragma once

// Why a job waits, and what could end the wait.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/model/refusal.h"

namespace basalt {

// A task that found no node.
struct FitError {
  bool operator==(const FitError&) const = default;

  std::string pod;
  std::shared_ptr<const Shape> shape;
  std::vector<std::pair<Refusal, int>> nodes;  // How many nodes gave each refusal; together, all of them.
  std::string fault;                           // Instead, what keeps it from every node.
  bool over_quota = false;                     // Its queue could not use a new node either.
  std::string shortage;  // A sentence on how close the best domain came, if its gang needs one.
  // Of the nodes that lack any resource, how many lack each, the scarcest first. `nodes` has one for each
  // node.
  std::vector<std::pair<Refusal, int>> insufficient;
};

// Why evicting did not help. A default one means that it was not tried.
struct PreemptionFailure {
  bool operator==(const PreemptionFailure&) const = default;

  const char* text = nullptr;
  // How many possible victims each veto protects. These verdicts have no time.
  std::vector<std::pair<Verdict, int>> protections;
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
    kGated,       // A plugin keeps it from its turn.
    kAwaitingPlugin,
    kNotAdmitted,
    kQueueLimit,
    kNoNodeFits,
    kPipelined,
    kPreBind,
    kBackingOff,
    kNoAction,  // The conf has no action that places such pods.
  };

  bool operator==(const PendingReason&) const = default;

  Cause cause = Cause::kNone;
  Refusal limit;                 // For kGated, kNotAdmitted, kQueueLimit and kPreBind.
  FitError fit_error;            // For kNoNodeFits.
  PreemptionFailure preemption;  // For kNoNodeFits and kQueueLimit.
  absl::Time until = kNever;     // For kBackingOff. For kTooFewPods, when it loses its quota.
  std::string fault;  // For kQueueFault, for kAwaitingPlugin once a call has failed, and to add to `limit`.
  std::string note;   // For kNoNodeFits and kQueueLimit, whole sentences that a plugin adds.
};

}  // namespace basalt
