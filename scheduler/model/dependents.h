#pragma once

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/model/task.h"

namespace basalt {

// The tasks that another pod owns. Kubernetes deletes them with it, whichever job they are of.
class Dependents {
 public:
  void Count(Task& task, int sign);

  // By name. It does not include theirs.
  std::vector<Task*> Of(const PodInfo& owner) const;

 private:
  using ByOwner = absl::flat_hash_map<std::string, absl::flat_hash_set<Task*>>;

  absl::flat_hash_map<Symbol, ByOwner> namespaces_;
};

}  // namespace basalt
