#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/base/json.h"

namespace basalt::manifests {

// One object of a manifest.
struct Document {
  std::string origin;  // As in "jobs.yaml:12".
  JsonView object;
  std::shared_ptr<const Json> owner;  // Keeps `object` alive.
};

// Reads YAML and JSON files, folders of them (in name order, with subfolders), and `-` for standard input. A
// list gives its items.
absl::StatusOr<std::vector<Document>> ReadDocuments(const std::vector<std::string>& paths);

// The same of text that is already in memory.
absl::StatusOr<std::vector<Document>> ParseDocuments(const std::string& name, const std::string& text);

// Null if the text is not JSON, or nests so deeply that walking it could overflow the stack.
Json ParseShallowJson(absl::string_view text);

}  // namespace basalt::manifests
