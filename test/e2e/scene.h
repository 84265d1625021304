#pragma once

#include <string>
#include <vector>

#include "test/stage/stage.h"

namespace basalt::stage {

// The fixture of an end-to-end case: an empty cluster of two nodes with 4 CPUs each, and a new Basalt. All
// cases share one control plane, on which Basalt has only the account that the chart gives it. In the end no
// node may have been overfilled, and Basalt must stop cleanly.
class Scene {
 protected:
  Scene();
  // With this conf, and no nodes.
  explicit Scene(const std::string& conf);
  ~Scene();

  // Submits the job and waits until all its pods run.
  void Run(const Job& job);

  void Settle() { stage.AwaitIdle(); }

  // The names of the pods that were deleted, sorted.
  std::vector<std::string> Evicted() const;

  // Tests judge order and outcome, never speed, so a time is only printed.
  static void ReportLatency(const std::string& what, absl::Duration latency);

  Stage& stage;
  const Journal& journal;

 private:
  const size_t failures_before_;
};

}  // namespace basalt::stage
