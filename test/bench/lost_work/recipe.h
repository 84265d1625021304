#pragma once

// Turns a trace of arrivals, run times and GPU counts into a scenario. The nodes, priorities and checkpoints
// are assumptions, drawn from a seed; docs/internals/benchmarks.md lists them.

#include <cstdint>
#include <istream>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/simulator/scenario.h"

namespace basalt::bench {

inline constexpr const char* kGpuName = "nvidia.com/gpu";

struct TraceJob {
  int64_t submitted = 0;  // In seconds, like the duration.
  int64_t duration = 0;
  int64_t gpus = 0;
};
using Trace = std::vector<TraceJob>;

// CSV with the columns `submission_time`, `duration` and `num_gpu`, among any others.
absl::StatusOr<Trace> ReadTrace(std::istream& csv);

// Who of the jobs that checkpoint says so: all, or one of two halves that together are all.
enum class Reporters : uint8_t { kAll, kFirstHalf, kSecondHalf };

struct Assumptions {
  uint64_t seed = 1;
  double never_share = 0;   // Of the jobs, that never checkpoint.
  bool on_request = false;  // Half of the others declare a grace, and save in 60 s when asked.
  Reporters reporters = Reporters::kAll;
  bool has_outages = false;  // Nodes fail and are drained, and restarts take time.
  bool is_protected = true;  // Otherwise no job saves for a drain, or keeps its nodes when it restarts.
};

// The k-th number in [0, 1) of a row.
double Draw(uint64_t seed, uint64_t row, uint64_t k);

// Of 8 GPUs each, for a mean load of about 80%.
int64_t NodesFor(const Trace& trace);

simulator::Scenario MakeScenario(const Trace& trace, const Assumptions& assumptions);

}  // namespace basalt::bench
