#pragma once

// Evicting bundles on trial, with the plugins' consent. All of it belongs inside a transaction.

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "actions/victims/bundles.h"

namespace basalt {

// A bundle that has been evicted.
struct ChosenBundle {
  Job* job = nullptr;
  bool whole = false;
  VictimCost cost;
  VictimCost quoted;                    // As the bundle was listed, which may be amortised.
  std::vector<Assignment> assignments;  // Where its tasks were.
};
using ChosenBundles = std::vector<ChosenBundle>;

VictimCost CostOf(const ChosenBundles& selection, VictimCost ChosenBundle::* which = &ChosenBundle::cost);

// Evicts candidates until `check` has no refusal. `shortfall` is the part of the refusal that is about
// resources. On failure it leaves no move behind.
std::optional<ChosenBundles> EvictUntil(Session& session, const VictimPolicy& policy,
                                        const Preemptor& preemptor,
                                        absl::Span<const Candidate* const> candidates,
                                        const Resources& shortfall, absl::FunctionRef<Refusal()> check);

// Puts each bundle back, the dearest first, and leaves it there if `acceptable` says so. The moves of a call
// that says no are undone.
void Reprieve(Session& session, ChosenBundles& selection,
              absl::FunctionRef<bool(const ChosenBundle&)> acceptable);

}  // namespace basalt
