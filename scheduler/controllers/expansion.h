#pragma once

// The PodGroup and the pods that a cluster would make of a manifest. The controllers' own code decides, so
// that `simulate` and `what-if` agree with a cluster.

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/codec/manifests/built_in.h"
#include "scheduler/codec/pod.h"

namespace basalt {

// The kinds that can be expanded.
inline constexpr kube::Resource kWorkloadKinds[] = {
    kube::kJobs, kube::kPodGroups, kube::kPods, kube::kBatchJobs, kube::kDeployments, kube::kStatefulSets};

// Nothing unless the object's kind and apiVersion are those of one of them.
std::optional<kube::Resource> WorkloadKindOf(JsonView object);

// The pods of one template. They have no UIDs or creation times yet.
struct PodSet {
  // These two are for messages about the pods.
  manifests::Field source;  // The template, or the bare pod.
  manifests::Field scheduler_name;
  std::vector<PodInfo> pods;  // Not empty.
};

struct Expansion {
  JobKey key;                      // Of the pods' PodGroup.
  std::optional<GroupInfo> group;  // Empty if the pods name a PodGroup of their own, or if there are none.
  std::vector<PodSet> pod_sets;
  bool awaits_admission = false;  // Its pods are created only once its queue has admitted the PodGroup.
};

class WorkloadExpander {
 public:
  struct Options {
    std::vector<std::string> scheduler_names;  // Basalt's.
    std::vector<PriorityClassInfo> priority_classes;
    absl::Time now;
    bool basalt_is_default = false;  // For pods that name no scheduler.
    bool ignore_depends_on = false;  // Otherwise the tasks that have it are left out, with a warning.
    // These two limit all expansions together. A pod counts with the size of its workload's manifest.
    int64_t most_pods = 0;
    int64_t most_mebibytes = std::numeric_limits<int64_t>::max();
  };

  WorkloadExpander(Options options, std::vector<std::string>& warnings)
      : options_(std::move(options)), decoder_(options_.scheduler_names), warnings_(warnings) {}

  // `id` replaces the object's name, namespace and UID. `group_name`, if it is given, replaces the name that
  // a controller would give the PodGroup. The result means nothing unless `object.ok()` afterwards.
  Expansion Expand(const kube::Resource& kind, const manifests::Field& object, const kube::ObjectId& id,
                   const std::string& group_name = "");

 private:
  Expansion ExpandPodGroup(const manifests::Field& object, const kube::ObjectId& id) const;
  Expansion ExpandVolcanoJob(const manifests::Field& object, const kube::ObjectId& id,
                             const std::string& group_name);
  // A bare pod, or a workload of Kubernetes' own.
  Expansion ExpandBuiltIn(const kube::Resource& kind, const manifests::Field& object,
                          const kube::ObjectId& id, const std::string& group_name);

  // Does to the pods of a template what the API server's admission would, and puts them in a group.
  void Admit(k8s::Pod& pod, const manifests::Field& source, const JobKey& group) const;
  PodInfo Create(const k8s::Pod& admitted, const std::string& name);
  void CheckPriorityClass(const manifests::Field& name) const;
  bool CountPods(const manifests::Field& object, int64_t pods);

  const Options options_;
  codec::PodDecoder decoder_;
  k8s::Pod buffer_;  // For `Create`. Reusing it saves allocations.
  std::vector<std::string>& warnings_;
  int64_t pods_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace basalt
