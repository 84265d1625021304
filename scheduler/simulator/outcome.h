#pragma once

// What a simulation found. Times count from the scenario's start.

#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/base/symbol.h"
#include "scheduler/model/resources.h"

namespace basalt::simulator {

inline constexpr absl::Duration kDidNotHappen = absl::InfiniteDuration();

// Amounts times hours, by resource name. CPU counts in cores.
using ResourceHours = std::map<std::string, double>;

void Accrue(ResourceHours& total, const Resources& amounts, absl::Duration time);

struct JobOutcome {
  int32_t priority = 0;
  absl::Duration first_start = kDidNotHappen;  // When it first had its minimum.
  absl::Duration end = kDidNotHappen;
  // Over how many of the narrowest network domains it first ran, and the fewest that could hold it. Zero if
  // it ran on one node, or no domains are known.
  int32_t domains = 0;
  int32_t fewest_domains = 0;
  int evictions = 0;  // Pods that go together count once.
  int drains = 0;
  int node_failures = 0;
  ResourceHours used;
  ResourceHours earlier;         // Its unsaved work from before it arrived, which can be lost too.
  ResourceHours reserved;        // Kept idle for its restarts.
  ResourceHours lost_to_drains;  // The part of `lost` that they threw away, or had it spend saving.
  ResourceHours lost;       // The part of `used` and `earlier` that was thrown away, spent saving, or idle.
  std::string why_waiting;  // When the simulation ended.
};

// The time that one pod spent on one node.
struct RunInterval {
  enum class Ending : uint8_t { kNone, kFinished, kEvicted };

  size_t job = 0;  // An index into the workloads.
  std::string pod;
  Symbol node;
  absl::Duration from;
  absl::Duration to;
  Ending ending = Ending::kNone;
  absl::Duration lost;  // The last part of the interval, whose work was thrown away.
  std::string why;      // For an eviction: for whom.
  Resources charged;
};

struct NodeOutcome {
  Symbol name;
  Symbol rack;
  Resources allocatable;
};

struct Outcome {
  absl::Duration length;
  Resources allocatable;  // Of all nodes, with what plugins count on them.
  // Jobs that were evicted for one that was restarting after a drain or a node failure: on no more nodes than
  // it had lost, and on more, so to give it back what it had.
  int evicted_for_lost_nodes = 0;
  int evicted_for_given_up_nodes = 0;
  std::vector<JobOutcome> jobs;        // In the order of the workloads.
  std::vector<RunInterval> intervals;  // Only if they were asked for.
  std::vector<NodeOutcome> nodes;      // The same.
  std::vector<std::string> warnings;   // About the conf and the objects' settings.
};

}  // namespace basalt::simulator
