#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/session/session.h"

namespace basalt {

// Rules out preemption within a queue by requests alone, in a fraction of the time that a search takes to
// begin. It supposes that every pod of the queue could go that does not outrank the job.
class PreemptionBounds {
 public:
  // False only if the search would fail.
  bool MayPreempt(const Session& session, const Job& job);

 private:
  int32_t CountFreeSlots(const Session& session, const Resources& requests, int32_t most);

  // What the nodes have free of each resource, the most first, as of `nodes_version_`.
  absl::flat_hash_map<ResourceName, std::vector<Amount>> free_;
  uint64_t nodes_version_ = 0;
};

}  // namespace basalt
