#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/kube/json.h"

namespace basalt::manifests {

// One object of a manifest.
struct Document {
  std::string origin;  // As in "jobs.yaml:12".
  kube::JsonView object;
  std::shared_ptr<const kube::Json> owner;  // Keeps `object` alive.
};

// Reads YAML and JSON files, folders of them (in name order, with subfolders), and `-` for standard input. A
// list gives its items.
absl::StatusOr<std::vector<Document>> ReadDocuments(const std::vector<std::string>& paths);

}  // namespace basalt::manifests
