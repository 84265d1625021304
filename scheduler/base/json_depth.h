#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace basalt {

// Copying or printing a JSON value takes stack for each of its levels. This gives the text with null in place
// of the objects and arrays below level `deepest`, or nothing if it has none of those.
std::optional<std::string> CutDeepValues(absl::string_view json, int deepest);

}  // namespace basalt
