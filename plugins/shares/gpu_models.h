#pragma once

#include <string>
#include <vector>

#include "scheduler/session/plugin.h"

namespace basalt {

// Takes the place of the built-in plugin's labels, of which the first that a node has names its model.
std::unique_ptr<Plugin> MakeGpuModels(const std::vector<std::string>& labels);

}  // namespace basalt
