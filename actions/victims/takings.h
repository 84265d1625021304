#pragma once

// Evicting lots on trial, with the plugins' consent. All of it belongs inside a transaction.

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "actions/victims/lots.h"

namespace basalt {

// A lot that has been evicted.
struct Taking {
  Job* job = nullptr;
  bool whole = false;
  Price price;
  Price quoted;                      // As the lot was listed, which may be amortised.
  std::vector<Session::Seat> seats;  // Where its tasks were.
};
using Takings = std::vector<Taking>;

Price PriceOf(const Takings& takings, Price Taking::* which = &Taking::price);

// Evicts candidates until `check` has no refusal. `lack` is the part of the refusal that is about resources.
// On failure it leaves no move behind.
std::optional<Takings> EvictUntil(Session& session, const EvictionTerms& terms, const Claim& claim,
                                  absl::Span<const Candidate* const> candidates, const Resources& lack,
                                  absl::FunctionRef<Refusal()> check);

// Puts each taking back, the dearest first, and leaves it there if `acceptable` says so. The moves of a call
// that says no are undone.
void Reprieve(Session& session, Takings& takings, absl::FunctionRef<bool(const Taking&)> acceptable);

}  // namespace basalt
