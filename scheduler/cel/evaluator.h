#pragma once

// An interpreter for the part of the Common Expression Language that device selectors use. The API server has
// checked an expression's types already, so here they are checked only as it runs.

#include "scheduler/cel/parser.h"

namespace basalt::cel {

// A step is an operator, an item of a list, or some bytes of a string.
inline constexpr int64_t kMostSteps = 1'000'000;

struct Result {
  Value value;  // Perhaps an `Error`.
  Meter::Reads reads;
  int64_t steps = 0;
};

Result Evaluate(const Expression& expression, absl::string_view variable, Value value);

}  // namespace basalt::cel
