#pragma once

// The changes that might let a job start.

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "proto/basalt/api.pb.h"
#include "scheduler/explain/snapshot_scheduler.h"

namespace basalt::api {

struct Change {
  std::string key;    // Changes with one key add up.
  Amount amount = 0;  // Zero for a change that can be made only once.
  Amount step = 1;    // The amount stays a multiple of it.
  Amount most = kUnlimited;
  std::function<std::string(Amount)> describe;  // An imperative clause, in lower case.
  std::function<void(Cache&, Amount)> apply;
};

// Those that address the causes in the explanation, the least drastic first. They point into neither
// argument.
std::vector<Change> ProposeChanges(SnapshotScheduler& snapshot, const Job& job,
                                   const v1::Explanation& explanation);

// The part of those that gives the job other nodes or more.
void ProposeForNodes(SnapshotScheduler& snapshot, const Job& job, const v1::Explanation& explanation,
                     std::vector<Change>& changes);

bool HasHardTopology(const GroupSpec& spec);

inline bool Is(const v1::Explanation::Source& source, ReasonCode code) {
  return source.code() == NameOf(code);
}

inline bool RulesOut(const v1::Explanation::Misfit& fit_error, ReasonCode code) {
  return std::ranges::any_of(fit_error.ruled_out(),
                             [code](const auto& each) { return Is(each.source(), code); });
}

}  // namespace basalt::api
