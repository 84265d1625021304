#pragma once

#include <memory>

#include "scheduler/session/plugin.h"

namespace basalt {

// The part of `predicates` that is about other pods: affinity, anti-affinity and topology spread.
std::unique_ptr<Plugin> MakeInterPodFilter(Arguments& arguments);

}  // namespace basalt
