#pragma once

// From a choice of devices to the bind, as kube-scheduler does it, and back.

#include "plugins/dra/claims.h"
#include "plugins/dra/inventory.h"
#include "scheduler/session/handle.h"

namespace basalt::dra {

// True once the API server shows every claim of the task allocated and reserved for it. Until then it adds
// the next writes.
bool PrepareClaims(Handle& handle, const Inventory& inventory, Claims& claims, const Task& task,
                   std::vector<Write>& writes);

// Releases what the job's pods have reserved although they have no node. That follows from the API server's
// state alone, so it also cleans up after a crash.
void ReleaseUnusedClaims(Handle& handle, Claims& claims, const Job& job);

}  // namespace basalt::dra
