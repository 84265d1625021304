#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "scheduler/model/cluster.h"
#include "scheduler/session/plan.h"

namespace basalt {

// Logs plans instead of carrying them out.
class DryRun {
 public:
  void Log(const Cluster& cluster, const Plan& plan);
  void Forget(const JobKey& job) { waits_.erase(job); }

 private:
  absl::flat_hash_map<JobKey, std::string> waits_;  // As last logged.
};

}  // namespace basalt
