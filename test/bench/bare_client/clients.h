#pragma once

// The limit for any scheduler: clients that make Basalt's writes through Basalt's own client, and decide
// nothing.

#include "scheduler/base/runtime/loop.h"
#include "scheduler/kube/client.h"

namespace basalt::bench {

// Binds each waiting pod to the next node in turn, and writes its event.
[[noreturn]] void BindInTurn(Loop& loop, kube::Client& client);

// The same with a claim for each pod, which gets its finalizer and the next of its node's eight devices
// first.
[[noreturn]] void AllocateInTurn(Loop& loop, kube::Client& client);

// Gives each waiting pod the node of the next bound one. It updates the PodGroup, marks and deletes the
// victim, binds the pod and writes the events.
[[noreturn]] void EvictInTurn(Loop& loop, kube::Client& client);

}  // namespace basalt::bench
