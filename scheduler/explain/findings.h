#pragma once

// The parts of an explanation. Each reads the job's recorded cause, and adds the numbers behind it.

#include "proto/basalt/api.pb.h"
#include "scheduler/explain/backend.h"
#include "scheduler/explain/start_estimates.h"
#include "scheduler/session/session.h"

namespace basalt::api {

// For kNotAdmitted and kQueueLimit.
void FindLimits(const Session& session, const Job& job, v1::Explanation& explanation);

struct Unplaced {
  std::vector<const Task*> tasks;   // One of each shape that found no node.
  const NodeSet* within = nullptr;  // Set if their peers tie them to these nodes.
};

// For kNoNodeFits. Its moves are taken back.
Unplaced FindFitErrors(Session& session, Job& job, v1::Explanation& explanation);

// Among the pods on nodes that one of `unplaced` could use, or without any, among all that the job may take
// from.
void FindProtections(const Call& call, const Session& session, const Job& job, const Unplaced& unplaced,
                     v1::Explanation& explanation);

void AddExpectedStart(const Call& call, const StartEstimates& estimates, const JobKey& job,
                      v1::Explanation& explanation);

}  // namespace basalt::api
