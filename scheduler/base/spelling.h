#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace basalt {

// `; the nearest is "cdp"`, to end a message about an unknown name. Empty when there are no valid names.
std::string SuggestName(absl::string_view unknown, absl::Span<const std::string> valid);

}  // namespace basalt
