#pragma once

#include <cstdint>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/model/job.h"
#include "scheduler/model/objects.h"
#include "scheduler/model/usage.h"

namespace basalt {

// The sum of some jobs' `Demand`.
struct DemandTotal {
  void Add(const Demand& demand) {
    wanted.Add(demand.wanted);
    promised.Add(demand.promised);
    firm.Add(demand.firm);
  }
  void Subtract(const Demand& demand) {
    wanted.Subtract(demand.wanted);
    promised.Subtract(demand.promised);
    firm.Subtract(demand.firm);
  }

  Tally wanted;
  Tally promised;
  Tally firm;
};

// A queue and the totals of its jobs. `Cluster` owns and changes it.
struct Queue {
  // The jobs of one priority. The sets are in no meaningful order.
  struct Band {
    int32_t job_count = 0;
    DemandTotal demand;
    Tally allocated;
    absl::flat_hash_set<Job*> seated;   // Those with a seated task.
    absl::flat_hash_set<Job*> elastic;  // Those of them with more members than `minMember`.
  };

  const Symbol& name() const { return info.name; }
  // What its seated tasks ask for.
  Resources allocated() const { return usage.staying.total() + usage.arriving.total(); }

  QueueInfo info;
  bool present = false;  // False while jobs name a queue that the API server does not have.

  Usage usage;         // Follows every move.
  DemandTotal demand;  // As of the last `Cluster::Settle`.
  absl::btree_map<int32_t, Band> bands;
};

}  // namespace basalt
