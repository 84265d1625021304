#pragma once

#include <cstdint>

#include "test/faults/safety.h"

namespace basalt::faults {

// Runs the daemon through minutes of faults and then through a calm, and judges it. Returns a digest of all
// that it sent, or throws a `Violation`. With `tell` the history goes to standard output.
size_t PlayHistory(uint32_t seed, bool tell, Counts& counts);

}  // namespace basalt::faults
