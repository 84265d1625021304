#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/cache/cache.h"

namespace basalt::api {

// Copies a cache without holding its thread for long. The bulk is copied in slices, between which the
// cluster may change. The last step copies again what has changed since, so the whole is of one instant.
class ClusterCopy {
 public:
  // Also copies the labels of these namespaces, which may have no pods yet.
  explicit ClusterCopy(const std::vector<Symbol>& namespaces)
      : namespaces_(namespaces.begin(), namespaces.end()) {}

  // On the cache's thread. True once the copy is whole.
  bool Advance(const Cache& cache);

  // On any thread. `cache` is empty.
  void Fill(Cache& cache) &&;

 private:
  struct PodCopy {
    void NoteAssignment(const Task& task);
    void Restore(Cluster& cluster);

    PodInfo info;
    TaskState state = TaskState::kDeleted;
    Symbol node;
    absl::Time bound_at;
    bool evicted = false;
    std::unique_ptr<RetryState> retry;
    Allocations allocations;
  };
  struct JobCopy {
    Job job;                    // With its group and revision, but no tasks or totals.
    std::vector<PodCopy> pods;  // In the order of the job's tasks, which only a new revision changes.
    Symbol former_queue;
    bool exists = false;  // At the last step.
  };
  struct NodeCopy {
    uint64_t version = 0;
    std::optional<NodeInfo> info;  // If it is present.
    std::vector<PodCopy> pods;     // Those of other schedulers.
  };

  // Each does nothing if its copy is up to date.
  JobCopy& CopyJob(const Job& job);
  void CopyNode(const Node& node);
  void Finish(const Cache& cache);

  bool begun_ = false;
  std::vector<JobKey> jobs_left_;
  std::optional<Stores> stores_;
  absl::flat_hash_map<JobKey, std::unique_ptr<JobCopy>> jobs_;
  std::vector<NodeCopy> nodes_;
  absl::flat_hash_set<Symbol> namespaces_;
  std::vector<NamespaceInfo> namespace_labels_;
  std::vector<QueueInfo> queues_;
  std::vector<PriorityClassInfo> priority_classes_;
};

}  // namespace basalt::api
