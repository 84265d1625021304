#pragma once

#include <memory>

#include "scheduler/session/plugin.h"

namespace basalt {

// Lets a gang finish that is evicted again and again.
std::unique_ptr<Plugin> MakeRepeatedEvictionGuard(absl::Duration longest_protection);

}  // namespace basalt
