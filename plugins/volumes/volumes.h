#pragma once

#include <memory>

#include "scheduler/session/plugin.h"

namespace basalt {

// The part of `predicates` that is about volumes: it filters nodes by a pod's claims, and before the pod's
// bind has those bound that waited for their first consumer.
std::unique_ptr<Plugin> MakeVolumes(Arguments& arguments);

}  // namespace basalt
