#pragma once

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "scheduler/topology/tree.h"

namespace basalt::topology {

// The keys of node labels, the widest first. The last is tier 1.
using Levels = std::vector<Symbol>;

inline constexpr size_t kMostLevels = 16;

// From the text of Volcano's `volcano-controller.conf`: one list for each type of its source `label`, and
// none unless that source is enabled.
absl::StatusOr<std::vector<Levels>> ParseLabelDiscovery(const std::string& text);

// The keys that `DetectLevels` looks for.
const absl::flat_hash_set<Symbol>& WellKnownKeys();
bool IsZoneKey(const Symbol& key);  // Or that of the region.
// From the labels that clouds, Topograph and NVIDIA set. Empty if the nodes have none below the zone.
Levels DetectLevels(const Cluster& cluster);

// A node follows the first list whose last key it has, or else the first. It is left out of each level whose
// label it lacks.
TreeDraft DraftFromLabels(const Cluster& cluster, const std::vector<Levels>& lists);

}  // namespace basalt::topology
