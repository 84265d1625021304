#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace basalt::cel {

// A version as semver.org defines it. Its build metadata is dropped, since no comparison reads it.
struct Semver {
  // With `normalise` it also takes a leading `v`, leading zeros, and a missing minor or patch number.
  static std::optional<Semver> Parse(absl::string_view text, bool normalise = false);

  bool operator==(const Semver&) const = default;
  std::strong_ordering operator<=>(const Semver& other) const;

  std::array<uint64_t, 3> numbers{};
  std::vector<std::string> pre_release;
};

}  // namespace basalt::cel
