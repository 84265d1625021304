#pragma once

#include <ostream>

#include "absl/time/time.h"

namespace basalt::harness {

// Starts a sandbox and Basalt, and tells what it sees as an urgent gang waits out an elastic job's cooldown.
// Throws `std::runtime_error` if the story goes any other way.
void TellCooldownStory(absl::Duration cooldown, std::ostream& out);

}  // namespace basalt::harness
