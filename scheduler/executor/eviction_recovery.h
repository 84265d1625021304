#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/codec/pod.h"
#include "scheduler/model/cluster.h"
#include "scheduler/session/plan.h"

namespace basalt {

// Finds what is left of the gangs that an earlier process died evicting. The reservation that named them may
// have ended, but all of a gang's victims are marked before any is deleted. It belongs to the loop's thread.
class EvictionRecovery {
 public:
  void OnPod(const codec::DecodedPod& pod);
  void OnPodRemoved(const std::string& uid) { marked_.erase(uid); }

  // Before the first session. The evictions count as done, as a plan's do. Later calls give none.
  std::vector<EvictionBatch> Evict(Cluster& cluster, absl::Time now);

 private:
  std::map<std::string, Symbol> marked_;  // Why each was to go, by UID.
  bool done_ = false;
};

}  // namespace basalt
