#pragma once

// A job's `Wait` in words. They leave out numbers that change all the time, such as what is free, because
// each change costs a write to every waiting pod.

#include <string>

#include "scheduler/model/job.h"

namespace basalt {

// Whole sentences. Empty for `Wait::Cause::kNone`.
std::string Explain(const Job& job);

// For a task whose bind was refused: Volcano's message, which has no full stop.
std::string ExplainRefusedBind(const Setback& setback);

}  // namespace basalt
