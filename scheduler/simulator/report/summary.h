#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/simulator/outcome.h"
#include "scheduler/simulator/scenario.h"

namespace basalt::report {

// From arrival to first start, over the jobs that started. `kDidNotHappen` if none did.
struct Waits {
  absl::Duration mean = simulator::kDidNotHappen;
  absl::Duration p95 = simulator::kDidNotHappen;
  absl::Duration longest = simulator::kDidNotHappen;
};

// One conf's outcome, with its totals.
struct Run {
  static Run Of(const simulator::Scenario& scenario, std::string conf, simulator::Outcome outcome);

  std::string conf;
  simulator::Outcome outcome;
  int started = 0;
  int finished = 0;
  int evictions = 0;
  int drains = 0;
  int node_failures = 0;
  // Of the jobs that first ran on several nodes, where network domains are known.
  int gangs = 0;
  int gangs_in_fewest_domains = 0;
  int64_t domains = 0;  // Added up.
  Waits waits;
  std::map<int32_t, Waits> waits_by_priority;
  std::map<std::string, Waits> waits_by_queue;
  // For each resource that some pod asks for, but for pod slots.
  simulator::ResourceHours lost;
  // Useful hours over allocated ones, which include those that were kept idle for restarts.
  std::map<std::string, double> goodput;
  std::map<std::string, double>
      utilisation;  // Of the nodes over the run, from 0 to 1. Lost work counts as use.
};

// Lines of cells, the first of them a heading.
using Table = std::vector<std::vector<std::string>>;

// A column for each run.
Table Compare(const std::vector<Run>& runs);

// In whole seconds, or a dash for what did not happen.
std::string FormatSpan(absl::Duration span);

}  // namespace basalt::report
