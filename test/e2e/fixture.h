#pragma once

#include <string>
#include <vector>

#include "test/harness/harness.h"

namespace basalt::harness {

// The fixture of an end-to-end case: an empty cluster of two nodes with 4 CPUs each, and a new Basalt. All
// cases share one control plane, on which Basalt has only the account that the chart gives it. In the end no
// node may have been overfilled, and Basalt must stop cleanly.
class Fixture {
 protected:
  Fixture();
  // With this conf, and no nodes.
  explicit Fixture(const std::string& conf);
  ~Fixture();

  // Submits the job and waits until all its pods run.
  void Run(const Job& job);

  void AwaitIdle() { harness.AwaitIdle(); }

  // The names of the pods that were deleted, sorted.
  std::vector<std::string> Evicted() const;

  // Tests judge order and outcome, never speed, so a time is only printed.
  static void ReportLatency(const std::string& what, absl::Duration latency);

  Harness& harness;
  const Journal& journal;

 private:
  const size_t failures_before_;
};

}  // namespace basalt::harness
