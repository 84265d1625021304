#pragma once

#include <memory>

#include "scheduler/session/plugin.h"

namespace basalt {

// The hooks that `enableHierarchy` adds to `drf`.
std::unique_ptr<Plugin> MakeDrfHierarchy();

}  // namespace basalt
