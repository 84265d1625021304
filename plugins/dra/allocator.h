#pragma once

#include "absl/types/span.h"
#include "plugins/dra/claims.h"
#include "plugins/dra/inventory.h"
#include "scheduler/model/refusal.h"

namespace basalt::dra {

enum class Preference : uint8_t {
  kAny,
  kPacked,  // Devices that leave whole GPUs and large partitions free.
};

struct Solution {
  Refusal refusal;
  std::vector<SharedAllocation> allocations;  // For each claim.
  int score = 0;                              // Higher for earlier alternatives.
};

// Finds devices on one node for all these claims together, by backtracking. Their classes must exist.
Solution Allocate(const Inventory& inventory, const Claims& claims, const NodeInfo& node,
                  absl::Span<const ClaimSpec* const> specs, View view, Preference preference);

}  // namespace basalt::dra
