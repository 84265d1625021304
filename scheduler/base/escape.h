#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace basalt {

// For a message that may repeat a user's text and will be shown on a terminal. Control characters, those
// of Unicode's C1 block included, become escapes such as \x1b. A second call changes nothing.
std::string EscapeControls(absl::string_view text);

}  // namespace basalt
