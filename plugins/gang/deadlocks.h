#pragma once

#include <memory>

#include "scheduler/session/plugin.h"

namespace basalt {

// Ends split gangs that keep other split gangs from regaining their minimum.
//
// Two gangs of three pods fill three nodes, and one node is lost with a member of each. Either gang would fit
// the two nodes that are left, and neither can work. Once both have been split for `timeout`, the one that
// loses less is evicted for the other. A split gang that stands in no other's way is left alone, since it may
// be working.
std::unique_ptr<Plugin> MakeDeadlockBreaker(absl::Duration timeout);

}  // namespace basalt
