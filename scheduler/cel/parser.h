#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/cel/functions.h"

namespace basalt::cel {

struct Expression {
  enum class Kind : uint8_t {
    kLiteral,
    kVariable,
    kCall,
    kList,
    kMap,        // Keys and values take turns.
    kOmissible,  // An item or a value after `?`, which is left out if the optional is empty.
    kAnd,
    kOr,
    kConditional,
    kOrElse,  // The methods `or` and `orValue`, which may leave their argument alone.
    kBind,    // Also `optMap` and `optFlatMap`.
    kComprehension,
  };

  Kind kind = Kind::kLiteral;
  std::string name;  // Of the variable, the function or the macro.
  std::vector<Expression> operands;
  std::vector<std::string> variables;  // Those that a macro declares for all operands but the first.
  Value value;
  const Function* function = nullptr;
  int height = 1;
};

// The error names an unknown function, or says where the syntax is wrong.
absl::StatusOr<Expression> Parse(absl::string_view source);

}  // namespace basalt::cel
