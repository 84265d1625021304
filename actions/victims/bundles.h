#pragma once

// Choosing victims by arithmetic alone, which is cheap enough to do for every node.

#include <optional>
#include <vector>

#include "actions/victims/pool.h"

namespace basalt {

// Tasks that go together: one task, with its sub-group if that goes whole, or all that its job has assigned.
struct Bundle {
  bool whole() const { return single == nullptr; }

  const VictimJob* victim_job = nullptr;
  const Candidate* single = nullptr;
  VictimCost cost;
  int32_t tasks = 1;  // Unless it is a whole job.
  Resources frees;    // Among the candidates that it was listed from.
};

// The ways in which the candidates that are still assigned may go, the cheapest first.
std::vector<Bundle> ListBundles(const Framework& rules, absl::Span<const Candidate* const> candidates);

struct Proposal {
  std::vector<const Bundle*> bundles;
  VictimCost cost;
};

// Cheap bundles that together free `shortfall`, none of them needless. It counts each gang's elastic pods,
// but asks no plugin. Two greedy orders are compared, so the result is not always the cheapest there is.
std::optional<Proposal> Propose(const std::vector<Bundle>& bundles, const Resources& shortfall);

// Whether freeing this brings `shortfall` closer to nothing.
bool Relieves(const Resources& freed, const Resources& shortfall);

}  // namespace basalt
