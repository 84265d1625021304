#pragma once

// The parts of the plugin `network-topology-aware`.

#include <memory>

#include "plugins/topology/context.h"
#include "scheduler/session/plugin.h"

namespace basalt::topology {

// Keeps hard limits, whoever chooses the nodes, and says why a job cannot have its tier.
std::unique_ptr<Plugin> MakeLimits(Context& context);

// Chooses the domains of gangs. `unasked` extends that to GPU gangs with no `networkTopology`.
std::unique_ptr<Plugin> MakeDomainChooser(Context& context, bool unasked);

// Moves a sub-group or a gang whose domain has no room for a pod's replacement.
std::unique_ptr<Plugin> MakeRecovery();

// Has the pods that are placed one by one fill the domains that are in use. Null if the arguments turn it
// off.
std::unique_ptr<Plugin> MakeDomainPacking(Context& context, Arguments& arguments);

// Whether the task's domain is chosen for it, together with those of its peers.
bool IsArranged(const Tree& tree, const Task& task, bool unasked);

}  // namespace basalt::topology
