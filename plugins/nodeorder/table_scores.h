#pragma once

// The scores of `resource_scores.h` for a whole table of nodes, in loops that the compiler turns into vector
// instructions. Each adds `weight` times its score to every row.

#include "absl/types/span.h"
#include "scheduler/session/nodes/node_table.h"

namespace basalt {

// Whether doubles give the same scores as whole numbers do.
bool CanScoreLoads(const NodeTable& table);

void AddLeastRequestedScores(const Shape& shape, const NodeTable& table, double weight,
                             absl::Span<double> sums);
void AddMostRequestedScores(const Shape& shape, const NodeTable& table, double weight,
                            absl::Span<double> sums);
void AddBalanceScores(const Shape& shape, const NodeTable& table, double weight, absl::Span<double> sums);

}  // namespace basalt
