#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace basalt::fuzz {

// One parser, with what uses its result.
struct Target {
  absl::string_view name;
  // Says whether the input was accepted. It aborts if the result is wrong.
  bool (*run)(absl::string_view input);
  std::vector<std::string> seeds;  // Each is accepted.
};

const std::vector<Target>& Targets();

}  // namespace basalt::fuzz
