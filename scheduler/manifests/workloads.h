#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/codec/pod.h"
#include "scheduler/manifests/field.h"
#include "scheduler/manifests/script.h"

namespace basalt::manifests {

// Makes the pods and PodGroups that each kind's controller would, and admits them as the API server would.
class WorkloadReader {
 public:
  // The scenario must have its nodes and priority classes already.
  WorkloadReader(simulator::Scenario& scenario, const std::vector<std::string>& scheduler_names,
                 std::vector<std::string>& warnings)
      : scenario_(scenario),
        default_scheduler_(scheduler_names.front()),
        decoder_(scheduler_names),
        warnings_(warnings) {}

  // Before any other kind.
  void AddPodGroup(const Field& object);
  void AddPod(const Field& object);
  void AddVolcanoJob(const Field& object);
  // A Deployment, a StatefulSet or a batch Job.
  void AddReplicated(const Field& object);

  // Leaves out the groups that have no pods.
  void Finish();

 private:
  struct Group {
    size_t workload = 0;
    Script script;
  };

  PodInfo Admit(k8s::Pod pod, const Field& source, const JobKey& group, const std::string& name);
  void AddPods(const Field& object, const Field& source, const std::string& name, int count,
               const Script& script);
  void Open(GroupInfo group, const Script& script);
  JobKey FreeKey(const Field& object, const std::string& name) const;

  simulator::Scenario& scenario_;
  const std::string default_scheduler_;
  codec::PodDecoder decoder_;
  std::vector<std::string>& warnings_;
  std::map<JobKey, Group> groups_;
  int64_t pods_ = 0;
};

}  // namespace basalt::manifests
