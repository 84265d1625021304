#pragma once

// Two ways to keep pods that need no GPU, or the like, from using up the nodes that have one.

#include <memory>

#include "scheduler/session/plugin.h"

namespace basalt {

// Each takes its own map of arguments, and is null unless that has `enable: true`.

// `sra` favours the nodes that have the fewest of the listed resources.
std::unique_ptr<Plugin> MakeScarceResourceAvoidance(Arguments& arguments);
// `proportional` keeps so many cores and GB free for each idle unit of a listed resource.
std::unique_ptr<Plugin> MakeProportionalReserve(Arguments& arguments);

}  // namespace basalt
