#pragma once

#include "scheduler/session/plugin.h"

namespace basalt {

// Dynamic Resource Allocation, as a part of `predicates`. docs/jobs/racks-and-gpus.md describes it.
std::unique_ptr<Plugin> MakeDra(Arguments& arguments);

}  // namespace basalt
