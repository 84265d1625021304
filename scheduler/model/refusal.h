#pragma once

// Answers that keep their reason. People read the text; programs read the code.
//
// A text is a string literal, or the text of the `Symbol` in `owner`. Numbers are added only when a message
// is written.

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "scheduler/model/cluster_events.h"
#include "scheduler/model/resources.h"

namespace basalt {

// The kinds of reason that have a remedy, a metric or a status of their own.
enum class ReasonCode : uint8_t {
  kOther,
  kInsufficient,  // A node lacks a resource.
  kNodeSelector,  // Or the required node affinity.
  kTaint,
  kNodeUnavailable,  // Cordoned, not ready or gone.
  kVolumes,
  kQueueLimit,
  kResourceQuota,
  kFifo,
  kPriority,
  kCooldown,
  kPluginLimit,  // Something that a plugin counts, and that no node would bring.
  kTopology,
  kDevices,
};

// As the API spells it, such as `NodeSelector`.
const char* NameOf(ReasonCode code);

// Why a node, a queue or a plugin does not take a task or a job. A default one is no refusal.
struct Refusal {
  // Evicting tasks could lift it, as with a host port in use.
  static Refusal WhileOccupied(const char* text, ReasonCode code = ReasonCode::kOther) {
    return {.text = text, .eviction_helps = true, .code = code};
  }
  // No eviction lifts it, as with a taint.
  static Refusal Regardless(const char* text, ReasonCode code = ReasonCode::kOther) {
    return {.text = text, .code = code};
  }
  // The same with a text that is made at run time. An empty one is no refusal.
  static Refusal Saying(const Symbol& text, ReasonCode code = ReasonCode::kOther) {
    return {.text = text.c_str(), .code = code, .owner = text};
  }

  explicit operator bool() const { return text != nullptr; }
  std::string str() const;  // The text, then the names of the resources, if there are any.
  bool operator==(const Refusal&) const = default;

  const char* text = nullptr;
  std::optional<ResourceName> resource;
  std::vector<ResourceName> all_short;  // From `AllShort`. Messages name these instead of `resource`.
  bool eviction_helps = false;
  bool nodes_help = false;      // For a queue's: it follows from the cluster's size.
  bool for_later_pods = false;  // For a queue's: the pods at hand would fit, but not all of `minResources`.
  ReasonCode code = ReasonCode::kOther;
  // What may lift it, besides the changes to nodes, tasks and queues that the scheduler follows by itself. A
  // `NodeFilter` may not set it, since its answer is kept until the node changes.
  QueueingHint lifted_by;
  const char* plugin = nullptr;  // Set by the framework. Null for its own rules.
  Symbol owner;
};

// Whether a node's own resources are too few, as against something that a plugin counts.
inline bool IsOfNodeResources(const Refusal& refusal) {
  return refusal.code == ReasonCode::kInsufficient && refusal.plugin == nullptr;
}

// Every resource of `needs` that is short, if there are several. The scarcest comes first, which is the one
// of which the largest part of `capacity` is needed.
std::vector<ResourceName> AllShort(const Resources& needs, const Resources& capacity,
                                   absl::FunctionRef<bool(const ResourceName&, Amount)> is_short);

// Whether a task may be evicted. A default one allows it.
struct Verdict {
  // `reason` completes "the pod is ...", as in "in cooldown".
  static Verdict Allow() { return {}; }
  static Verdict Deny(const char* reason, ReasonCode code = ReasonCode::kOther) {
    return {.reason = reason, .code = code};
  }
  static Verdict NotBefore(absl::Time time, const char* reason, ReasonCode code = ReasonCode::kOther) {
    return {.reason = reason, .until = time, .code = code};
  }
  // A denial with a reason that is made at run time. An empty one allows it.
  static Verdict Saying(const Symbol& reason) { return {.reason = reason.c_str(), .owner = reason}; }

  bool allowed() const { return reason == nullptr; }
  bool operator==(const Verdict&) const = default;

  const char* reason = nullptr;
  absl::Time until = kNever;
  ReasonCode code = ReasonCode::kOther;
  const char* plugin = nullptr;  // Set by the framework. Null for its own rules.
  Symbol owner;
};

}  // namespace basalt
