#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace basalt::commands {

// A flag of Volcano's scheduler that `basalt run` accepts and does not act on.
struct IgnoredFlag {
  absl::string_view name;  // Without its dashes.
  bool is_boolean = false;
};
absl::Span<const IgnoredFlag> IgnoredFlags();

// What is different under Basalt for a Volcano component that has this flag, as a sentence without its full
// stop. Empty if nothing that users could notice is.
std::string EffectOfIgnoring(absl::string_view name, absl::string_view value);

}  // namespace basalt::commands
