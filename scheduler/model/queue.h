#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/model/job.h"
#include "scheduler/model/objects.h"
#include "scheduler/model/usage.h"

namespace basalt {

// The sum of some jobs' `Demand`.
struct DemandTotal {
  void Apply(const Demand& demand, int sign) {
    request.Apply(demand.request, sign);
    inqueue.Apply(demand.inqueue, sign);
    kept.Apply(demand.kept, sign);
    within_minimum.Apply(demand.within_minimum, sign);
  }

  Tally request;
  Tally inqueue;
  Tally kept;
  Tally within_minimum;
};

// A queue and the totals of its jobs. `Cluster` owns and changes it.
struct Queue {
  // The jobs of one priority. The sets are in no meaningful order.
  struct PriorityBucket {
    int32_t job_count = 0;
    DemandTotal demand;
    Tally allocated;
    absl::flat_hash_set<Job*> assigned;  // Those with an assigned task.
    absl::flat_hash_set<Job*> elastic;   // Those of them with more members than `minMember`.
  };

  struct ByArrival {
    bool operator()(const Job* a, const Job* b) const {
      return std::tie(b->priority, a->group->created, a->key) <
             std::tie(a->priority, b->group->created, b->key);
    }
  };

  const Symbol& name() const { return info.name; }
  const Labels& annotations() const { return info.annotations; }
  // What its assigned tasks ask for.
  Resources allocated() const { return usage.used.total() + usage.pipelined.total(); }
  // Whether it is `other` or lies below it.
  bool IsWithin(const Queue& other) const {
    const Queue* step = this;
    while (step != nullptr && step != &other) step = step->parent;
    return step != nullptr;
  }

  QueueInfo info;
  bool present = false;  // False while jobs name a queue that the API server does not have.

  // Set only while the conf makes a tree of the queues. One that has no place in it has no parent either.
  Queue* parent = nullptr;
  std::vector<Queue*> children;  // By name.
  std::string tree_fault;

  // These two include the queues below it.
  Usage usage;         // Follows every move.
  DemandTotal demand;  // As of the last `Cluster::UpdateTotals`.
  absl::btree_map<int32_t, PriorityBucket> buckets;
  int32_t former_jobs = 0;  // How many jobs have it as their `former_queue`. They are in no band.
  mutable ParsedSettings settings;
};

}  // namespace basalt
