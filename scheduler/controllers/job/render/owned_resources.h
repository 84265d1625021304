#pragma once

// What a Job's pods need besides their PodGroup: the plugins' objects and volume claims.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/controllers/job/api/spec.h"

namespace basalt::jobs {

struct OwnedResource {
  // With its kind, name and owner filled in.
  static OwnedResource Of(const JobSpec& job, const kube::Resource& resource, const std::string& name);

  bool is_claim() const { return resource.kind == kube::kClaims.kind; }
  // The object to create. It may take a fraction of a second. Any thread may call it.
  absl::StatusOr<std::string> Render() const;

  kube::Resource resource;
  std::string name;
  Json manifest;                                          // Null if the user has to create it.
  StringMap data;                                         // Entries that are kept up to date.
  std::function<absl::StatusOr<StringMap>()> first_data;  // Entries that are made once, and never changed.
};

std::vector<OwnedResource> OwnedPluginObjects(const JobSpec& job);
std::vector<OwnedResource> OwnedClaims(const JobSpec& job);

// The update that the stored object of this name needs, if any. An error if that object is about to be
// deleted.
absl::StatusOr<std::optional<Json>> UpdateOwnedResource(const JobSpec& job, const OwnedResource& owned,
                                                        JsonView stored);

}  // namespace basalt::jobs
