#pragma once

// Choosing victims by arithmetic alone, which is cheap enough to do for every node.

#include <optional>
#include <vector>

#include "actions/victims/pool.h"

namespace basalt {

// Tasks that go together: one task, or all that its job has seated.
struct Lot {
  bool whole() const { return single == nullptr; }

  const Rival* rival = nullptr;
  const Candidate* single = nullptr;
  Price price;
  Resources frees;  // Among the candidates that it was listed from.
};

// The ways in which the candidates that are still seated may go, the cheapest first.
std::vector<Lot> ListLots(const Rules& rules, absl::Span<const Candidate* const> candidates);

struct Proposal {
  std::vector<const Lot*> lots;
  Price price;
};

// Cheap lots that together free `lack`, none of them needless. It counts each gang's surplus, but asks no
// plugin. Two greedy orders are compared, so the result is not always the cheapest there is.
std::optional<Proposal> Propose(const std::vector<Lot>& lots, const Resources& lack);

// Whether freeing this brings `lack` closer to nothing.
bool Relieves(const Resources& freed, const Resources& lack);

}  // namespace basalt
