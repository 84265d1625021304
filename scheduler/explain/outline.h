#pragma once

// What can be said of a job without trying anything.

#include "proto/basalt/api.pb.h"
#include "scheduler/model/cluster.h"
#include "scheduler/session/framework.h"

namespace basalt::api {

int32_t PlacedPods(const Job& job);
int32_t WaitingPods(const Job& job);
bool LacksMinimum(const Job& job);
// Its minimum has nodes, and waits at most for victims to stop.
inline bool IsAboutToStart(const Job& job) {
  return job.assigned() > 0 && job.Missing() == 0 && !job.persisted.reservation.drains();
}

v1::Explanation Outline(const Job& job, absl::Time now);

// Whether the job counts in the line of its queue.
bool IsInLine(const Framework& rules, const Job& job);

// For the jobs of one queue.
struct LineOrder {
  bool operator()(const Job* a, const Job* b) const {
    return a->queue->info.fifo ? Queue::ByArrival()(a, b) : rules.Before(*a, *b);
  }

  const Framework& rules;
};

}  // namespace basalt::api
