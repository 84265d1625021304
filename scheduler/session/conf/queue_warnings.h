#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "scheduler/session/conf/profile.h"
#include "scheduler/session/plan.h"

namespace basalt {

// Tells of each mistake in a Queue once: amounts that contradict each other, and settings that the conf
// ignores.
class QueueWarnings {
 public:
  void OnNewProfile() { version_.reset(); }
  // Adds those that are new since the last call.
  void AddNew(const Cluster& cluster, const Hooks& hooks, std::vector<ObjectEvent>& events);

 private:
  struct Checked {
    QueueInfo info;
    std::vector<std::string> mistakes;
  };

  std::optional<uint64_t> version_;
  absl::btree_map<Symbol, Checked> checked_;
};

}  // namespace basalt
