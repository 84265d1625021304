#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/session/framework.h"

namespace basalt {

// The nodes on which resources may have come free, and the unschedulable jobs that they are offered to.
//
// One free node can fit thousands of waiting jobs, and only the first few get it. So such jobs stay asleep,
// and `allocate` takes the next of a queue just before that queue's turn, for as long as any still fits.
class FreedResources {
 public:
  FreedResources(const Cluster& cluster, const Hooks& hooks, const Framework& framework)
      : cluster_(cluster), hooks_(hooks), framework_(framework) {}

  // Adds the nodes that have changed since this version.
  void AddNodes(uint64_t version);
  // Whether one of the nodes takes the shape, or would without tasks that need not keep it.
  bool Fits(const Shape& shape);

  // The job must wait for nothing but resources, for all its pods.
  void OfferTo(Job& job) { offers_[job.queue].jobs.push_back(&job); }
  std::vector<const Queue*> queues() const;

  // Removes the queue's first job that still fits, if it goes before `rival`. That may be null.
  Job* TakeNext(const Queue& queue, const Job* rival);
  // Removes all the jobs, and returns those that still fit.
  std::vector<Job*> TakeAll();

 private:
  struct Offers {
    std::vector<Job*> jobs;
    bool is_heap = false;
  };

  void Refresh();
  bool Fits(const Job& job);

  const Cluster& cluster_;
  const Hooks& hooks_;
  const Framework& framework_;
  std::vector<const Node*> nodes_;
  absl::flat_hash_map<const Queue*, Offers> offers_;

  // As of `version_`: the nodes with what each has to give, and the most that any has of each resource.
  std::optional<uint64_t> version_;
  std::vector<std::pair<const Node*, Resources>> available_;
  Resources most_;
  bool placing_ = false;  // Tasks that are pipelined from now on have had their turn.
};

}  // namespace basalt
