#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/session/nodes/node_set.h"

namespace basalt {

// A plugin's series of attempts to place one `GangUnit`, each with a set of nodes for every task.
//
// In free resources the first attempt that succeeds is kept. A `NodeFinder` with costs makes them all, and
// keeps the cheapest. If none succeeds, the unit is tried as if there were no arrangement.
class Arrangement {
 public:
  // What is known once all attempts have failed.
  struct Shortage {
    bool is_final = false;  // No other attempt could succeed, or none may be made.
    std::string text;  // A sentence on how close the best domain came. Empty if domains are not to blame.
    const NodeSet* best = nullptr;
    bool has_no_other = false;  // Than the best, since its peers are there.
    bool is_too_large = false;  // For any domain, even an empty one.
    absl::Time until = kNever;  // When it will take more than one domain.
  };

  virtual ~Arrangement() = default;

  // The tasks that the unit needs, in the order in which they are assigned.
  virtual const std::vector<Task*>& order() const = 0;
  // Begins an attempt. False if there is none left.
  virtual bool Next() = 0;
  // For the next task of the order, with those before it on their nodes. Null stands for all nodes, and no
  // answer ends the attempt.
  virtual std::optional<const NodeSet*> NodesForNext() = 0;
  // No node of the set has taken that task, which ends the attempt. The earlier tasks are still assigned.
  virtual void OnRefused() = 0;
  virtual Shortage Conclude() = 0;
};

}  // namespace basalt
