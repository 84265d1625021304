#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"

namespace basalt {

// FNV-1a. Abseil's hashes differ between processes, and this one is stored.
inline uint64_t StableHash(absl::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char each : text) hash = (hash ^ static_cast<uint8_t>(each)) * 0x100000001b3;
  return hash;
}

}  // namespace basalt
