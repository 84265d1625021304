#pragma once

// What the controllers and the API server would make of objects that are created on a live cluster.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/kube/resource.h"
#include "scheduler/manifests/documents.h"
#include "scheduler/model/cluster.h"

namespace basalt::manifests {

// One job.
struct Submission {
  std::string kind;  // Of the object that it is known by.
  std::string name;
  JobKey key;
  std::optional<GroupInfo> group;  // Without one, the pods join a PodGroup that the cluster has.
  std::vector<PodInfo> pods;
  bool awaits_admission = false;  // Its pods are made only then.
};

struct Destination {
  const Cluster& cluster;
  std::vector<PriorityClassInfo> priority_classes;
  std::vector<std::string> scheduler_names;
  std::string default_namespace;
  absl::Time now;
  int most_pods = 0;
};

// Nothing for a kind that is not expanded.
std::optional<kube::Resource> SubmittedResource(JsonView object);

// An error names the file, the object, the field and the cause. What is left out is added to `warnings`.
absl::StatusOr<std::vector<Submission>> Expand(const std::vector<Document>& documents,
                                               const Destination& destination,
                                               std::vector<std::string>& warnings);

}  // namespace basalt::manifests
