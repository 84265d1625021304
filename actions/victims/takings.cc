#include "actions/victims/takings.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace basalt {
namespace {

class Taker {
 public:
  Taker(Session& session, const EvictionTerms& terms, const Claim& claim, absl::FunctionRef<Refusal()> check)
      : session_(session), terms_(terms), claim_(claim), check_(check) {}

  std::optional<Takings> Follow(const Proposal& proposal, Resources lack) {
    Transaction transaction(session_);
    Takings takings;
    for (const Lot* lot : proposal.lots) {
      std::optional<Taking> taking = Take(*lot, lack);
      if (!taking) return std::nullopt;
      lack = lack.Excess(lot->frees);
      takings.push_back(*std::move(taking));
    }
    if (check_()) return std::nullopt;
    transaction.Commit();
    return takings;
  }

  // For when arithmetic is not the whole story: a host port, an anti-affinity, a plugin that changes its
  // mind. Being choosy keeps a gang's surplus for the tasks that are seen to be in the way.
  std::optional<Takings> FeelTheWay(const std::vector<Lot>& lots, Resources lack, bool choosy) {
    Transaction transaction(session_);
    Takings takings;
    Refusal refusal = check_();
    for (auto lot = lots.begin(); refusal && lot != lots.end(); ++lot) {
      Transaction step(session_);
      std::optional<Taking> taking = Take(*lot, lack);
      if (!taking) continue;
      const Refusal after = check_();
      // The claimant may have an affinity to this very lot.
      if (after && !after.eviction_helps) continue;
      if (choosy && after == refusal && !Relieves(lot->frees, lack)) continue;
      step.Commit();
      refusal = after;
      lack = lack.Excess(lot->frees);
      takings.push_back(*std::move(taking));
    }
    if (refusal) return std::nullopt;
    transaction.Commit();
    Reprieve(session_, takings, [this](const Taking& /*taking*/) { return !check_(); });
    return takings;
  }

 private:
  // On failure some moves stay.
  std::optional<Taking> Take(const Lot& lot, const Resources& lack) {
    Job& job = lot.rival->job();
    const Task* single = lot.whole() ? nullptr : lot.single->task;
    if (!terms_.MayTakeFor(claim_, job, single, lot.frees.Min(lack))) return std::nullopt;
    Taking taking{.job = &job, .whole = lot.whole()};
    for (Task* task :
         lot.whole() ? absl::MakeConstSpan(job.tasks) : absl::MakeConstSpan(&lot.single->task, 1)) {
      if (!task->seated()) continue;
      if (!MayGo(*task, lot.whole())) return std::nullopt;
      taking.price += Price::Of(terms_.rules(), *task);
      taking.seats.push_back(Session::Seat::Of(*task));
      session_.Evict(*task);
    }
    if (taking.seats.empty()) return std::nullopt;
    taking.quoted = lot.whole() ? lot.rival->Amortised(taking.price) : taking.price;
    return taking;
  }

  // Asked again, because earlier victims can change the answers.
  bool MayGo(const Task& task, bool with_whole_job) const {
    const EvictionRules& rules = terms_.rules();
    const Eligibility eligibility = terms_.MayTake(claim_, task);
    if (eligibility == Eligibility::kNo || !terms_.MayEvict(claim_.job, task).allowed()) return false;
    if (eligibility == Eligibility::kYes && (with_whole_job || !rules.KeepsGangs())) return true;
    return !with_whole_job && task.job->CanSpare(task);
  }

  Session& session_;
  const EvictionTerms& terms_;
  const Claim& claim_;
  absl::FunctionRef<Refusal()> check_;
};

}  // namespace

Price PriceOf(const Takings& takings, Price Taking::* which) {
  Price price;
  for (const Taking& taking : takings) price += taking.*which;
  return price;
}

std::optional<Takings> EvictUntil(Session& session, const EvictionTerms& terms, const Claim& claim,
                                  absl::Span<const Candidate* const> candidates, const Resources& lack,
                                  absl::FunctionRef<Refusal()> check) {
  const std::vector<Lot> lots = ListLots(session.rules(), candidates);
  const std::optional<Proposal> proposal = Propose(lots, lack);
  if (!proposal) return std::nullopt;
  Taker taker(session, terms, claim, check);
  if (auto takings = taker.Follow(*proposal, lack)) return takings;
  if (auto takings = taker.FeelTheWay(lots, lack, /*choosy=*/true)) return takings;
  return taker.FeelTheWay(lots, lack, /*choosy=*/false);
}

void Reprieve(Session& session, Takings& takings, absl::FunctionRef<bool(const Taking&)> acceptable) {
  // A whole is put back before its job's singles, which cannot return to a gang that is gone.
  absl::flat_hash_set<const Job*> gone;
  const auto stays_taken = [&](const Taking& taking) {
    if (gone.contains(taking.job)) return true;
    Transaction transaction(session);
    for (const Session::Seat& seat : taking.seats) session.Move(*seat.task, seat.state, seat.node);
    if (acceptable(taking)) {
      transaction.Commit();
      return false;
    }
    if (taking.whole) gone.insert(taking.job);
    return true;
  };
  std::ranges::stable_sort(takings, [](const Taking& a, const Taking& b) {
    return a.price.priority == b.price.priority && a.whole != b.whole ? a.whole : b.price < a.price;
  });
  Takings kept;
  for (Taking& taking : takings) {
    if (stays_taken(taking)) kept.push_back(std::move(taking));
  }
  takings = std::move(kept);
}

}  // namespace basalt
