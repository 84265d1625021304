#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/base/json.h"

// A Job's history of lost pods.
namespace basalt::jobs {

// The reasons that are Basalt's own words. The others are those of a pod's `DisruptionTarget` condition.
inline constexpr absl::string_view kEvictedReason = "Evicted";  // By Basalt.
inline constexpr absl::string_view kDeletedReason = "Deleted";  // By hand, as far as is known.
inline constexpr absl::string_view kPodFailedReason = "PodFailed";
inline constexpr absl::string_view kNodePressureReason = "NodePressure";
inline constexpr absl::string_view kNodeUnreachableReason = "NodeUnreachable";
inline constexpr absl::string_view kNodeDeletedReason = "NodeDeleted";
inline constexpr absl::string_view kNodeDrainedReason = "NodeDrained";

// One loss of pods, with the restart that it led to.
struct Disruption {
  bool operator==(const Disruption&) const = default;

  absl::Time time;
  std::string reason;
  std::string message;
  std::string node;
  int32_t pods = 1;
  absl::Duration lost_work;  // Of each pod.
  bool spent_retry = false;
};

struct UnreachablePod {
  bool operator==(const UnreachablePod&) const = default;

  std::string pod;
  std::string node;
};

// The scheduler names a Job by its PodGroup, which ends in its UID. People know it without.
std::string WithoutUids(absl::string_view message);

std::vector<Disruption> DecodeDisruptions(JsonView wire);
Json EncodeDisruption(const Disruption& disruption);

// The nodes on which the Job has failed twice within a day of `now`, each with the time until which that is
// so.
std::map<std::string, absl::Time> AvoidedNodes(const std::vector<Disruption>& history, absl::Time now);

}  // namespace basalt::jobs
