#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/cel/value.h"

namespace basalt::cel {

struct Token {
  enum class Kind : uint8_t { kName, kSymbol, kLiteral, kInteger, kEnd };

  Kind kind = Kind::kEnd;
  absl::string_view text;
  Value value;  // Of kInteger a uint, since only the parser knows its sign.
  size_t offset = 0;
};

// The last one is kEnd. They point into `source`.
absl::StatusOr<std::vector<Token>> Tokenise(absl::string_view source);

absl::Status SyntaxError(size_t offset, absl::string_view cause);

}  // namespace basalt::cel
