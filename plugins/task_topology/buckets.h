#pragma once

#include <cstddef>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "plugins/task_topology/relations.h"
#include "scheduler/model/job.h"

namespace basalt {

// Tasks of one job that had best share a node.
struct Bucket {
  std::vector<const Task*> members;  // The most urgent first.
  size_t unbound = 0;                // How many of them the API server shows without a node.
};

// A job's tasks in buckets. It follows from the job's objects and not from where a session has put the tasks,
// so it holds for as long as `Job::revision` does, and undoing a placement has nothing to undo here.
class Buckets {
 public:
  // There are none if the annotations repeat a role, or name one that no pod has.
  explicit Buckets(const Job& job);

  // Null for a task in no bucket. Older buckets have lower addresses.
  const Bucket* Of(const Task& task) const;
  size_t largest() const { return largest_; }
  const RoleRelations& relations() const { return relations_; }

 private:
  RoleRelations relations_;
  std::vector<Bucket> buckets_;
  absl::flat_hash_map<const Task*, size_t> indices_;
  size_t largest_ = 0;
};

}  // namespace basalt
