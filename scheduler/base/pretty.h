#pragma once

// JSON values as text for people. Control characters are escaped, so the text is safe on a terminal.

#include <string>

#include "scheduler/base/json.h"

namespace basalt {

// Each ends in a newline.
std::string ToPrettyJson(JsonView value);
std::string ToYaml(JsonView value);

}  // namespace basalt
