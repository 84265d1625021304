#pragma once

#include "test/faults/safety.h"

namespace basalt::faults {

// Judges a cluster in which faults have stopped and Basalt, still running, has long been silent. Throws a
// `Violation`.
void JudgeRest(const StoreView& store_view, const Safety& safety);

}  // namespace basalt::faults
