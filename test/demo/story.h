#pragma once

#include <ostream>

namespace basalt::harness {

// Starts a sandbox and Basalt, and tells what it sees as an urgent gang clears a rack of a full cluster. With
// `stays` it then serves the console and never returns. Throws `std::runtime_error` if the story goes any
// other way.
void TellStory(bool stays, std::ostream& out);

}  // namespace basalt::harness
