#pragma once

// Answers that keep their reason. Texts are string literals, joined into a message only when it is read.

#include <optional>
#include <string>

#include "absl/time/time.h"
#include "scheduler/model/objects.h"
#include "scheduler/model/resources.h"

namespace basalt {

// Why a node or a queue does not take a task. A default one is no refusal.
struct Refusal {
  // Evicting tasks could lift it, as with a host port in use.
  static Refusal WhileOccupied(const char* text) { return {.text = text, .eviction_helps = true}; }
  // No eviction lifts it, as with a taint.
  static Refusal Regardless(const char* text) { return {.text = text}; }

  explicit operator bool() const { return text != nullptr; }
  std::string str() const;  // The text, then the resource's name if there is one.
  bool operator==(const Refusal&) const = default;

  const char* text = nullptr;
  std::optional<ResourceName> resource;
  bool eviction_helps = false;
  bool nodes_help = false;      // For a queue's: it follows from the cluster's size.
  bool for_later_pods = false;  // For a queue's: the pods at hand would fit, but not all of `minResources`.
};

// Whether a task may be evicted. A default one allows it.
struct Verdict {
  // `reason` completes "the pod is ...", as in "in cooldown".
  static Verdict Allow() { return {}; }
  static Verdict Deny(const char* reason) { return {.reason = reason}; }
  static Verdict NotBefore(absl::Time time, const char* reason) { return {.reason = reason, .until = time}; }

  bool allowed() const { return reason == nullptr; }
  bool operator==(const Verdict&) const = default;

  const char* reason = nullptr;
  absl::Time until = kNever;
};

}  // namespace basalt
