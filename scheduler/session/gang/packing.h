#pragma once

// Bin packing by arithmetic alone, for a gang of several shapes that the greedy orders cannot place.

#include <cstdint>
#include <optional>
#include <vector>

#include "scheduler/model/resources.h"

namespace basalt {

inline constexpr size_t kMostPackedShapes = 32;

// The tasks of one shape.
struct PackingItem {
  Resources requests;
  int32_t count = 0;
};

// A node.
struct PackingBin {
  Resources free;
  uint32_t takes = 0;  // One bit for each item that its filters let in.
};

// For each bin from the first, how many of each item go there. Later bins get none.
using Packing = std::vector<std::vector<int32_t>>;

// A depth-first search that fills one bin after the other, earlier items first. It finds a packing if there
// is one, unless that takes more than a fixed number of steps.
std::optional<Packing> Pack(const std::vector<PackingItem>& items, const std::vector<PackingBin>& bins);

// How many times `requests` fits into `free`, up to `most`.
int32_t TimesItFits(const Resources& requests, const Resources& free, int32_t most);

}  // namespace basalt
