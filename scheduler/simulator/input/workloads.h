#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/controllers/expansion.h"
#include "scheduler/simulator/input/parameters.h"

namespace basalt::simulator {

// Adds workloads to a scenario, each with its simulation parameters and as many copies as those ask for.
class WorkloadReader {
 public:
  // The scenario must have its nodes and priority classes already.
  WorkloadReader(Scenario& scenario, const std::vector<std::string>& scheduler_names,
                 std::vector<std::string>& warnings);

  // `kind` is one of `kWorkloadKinds`. Add a PodGroup before the pods that name it.
  void Add(const kube::Resource& kind, const manifests::Field& object);

  // Leaves out the groups that have no pods.
  void Finish();

 private:
  struct Group {
    size_t workload = 0;
    Parameters parameters;
  };

  void AddCopy(const manifests::Field& object, Expansion expansion, Parameters parameters);
  // Says whether the pods can be simulated.
  bool CheckPods(const manifests::Field& object, const Expansion& expansion);
  JobKey FreeKey(const manifests::Field& object, const std::string& name) const;

  Scenario& scenario_;
  std::vector<std::string>& warnings_;
  WorkloadExpander expander_;
  std::map<JobKey, Group> groups_;
};

}  // namespace basalt::simulator
