#pragma once

// The jobs that a what-if request would add to a live cluster.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/codec/manifests/documents.h"
#include "scheduler/controllers/expansion.h"
#include "scheduler/model/cluster.h"

namespace basalt::api {

// One job.
struct Submission {
  std::string kind;  // Of the object that it is known by.
  std::string name;
  JobKey key;
  std::optional<GroupInfo> group;  // Without one, the pods join a PodGroup that the cluster has.
  std::vector<PodInfo> pods;
  bool awaits_admission = false;  // Its pods are created only once its queue has admitted it.
};

// An error names the file, the object, the field and the cause. What is left out is added to `warnings`.
absl::StatusOr<std::vector<Submission>> ReadSubmissions(std::vector<manifests::Document> documents,
                                                        const Cluster& cluster,
                                                        const std::string& default_namespace,
                                                        const WorkloadExpander::Options& options,
                                                        std::vector<std::string>& warnings);

// Moves the ResourceClaims and ResourceClaimTemplates among the documents into the stores. One that exists is
// kept.
absl::Status TakeResourceClaims(std::vector<manifests::Document>& documents,
                                const std::string& default_namespace, Stores& stores);

}  // namespace basalt::api
