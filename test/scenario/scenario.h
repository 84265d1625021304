#pragma once

#include <catch2/catch.hpp>

#include "absl/strings/match.h"
#include "test/support/test_cluster.h"

namespace basalt::test {

using Catch::Matchers::Contains;

// How many lines start so, for scenarios in which the choice among like nodes or pods is beside the point.
inline int Count(const Lines& lines, absl::string_view prefix) {
  return static_cast<int>(
      std::ranges::count_if(lines, [prefix](const auto& line) { return absl::StartsWith(line, prefix); }));
}

inline absl::string_view ReasonOf(const TestCluster& cluster, const std::string& pod) {
  return cluster.pod(pod).wait_status.reason.view();
}

inline Lines Only(Lines lines, absl::string_view prefix) {
  std::erase_if(lines, [prefix](const auto& line) { return !absl::StartsWith(line, prefix); });
  return lines;
}

}  // namespace basalt::test
