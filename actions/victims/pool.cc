#include "actions/victims/pool.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

namespace basalt {

const Price& Rival::WholePrice(const Rules& rules) const {
  if (std::exchange(priced_when_seated_, job_.seated()) == job_.seated()) return whole_price_;
  whole_price_ = {};
  for (const Task* task : job_.tasks) {
    if (task->seated()) whole_price_ += Price::Of(rules, *task);
  }
  return whole_price_;
}

VictimPool::VictimPool(const Session& session, const EvictionTerms& terms, const Claim& claim)
    : by_node_(session.cluster().nodes().size()) {
  for (Job* job : terms.Rivals()) Consider(session, terms, claim, *job);
  std::ranges::sort(protections_.protections, {},
                    [](const auto& entry) { return absl::string_view(entry.first); });
}

void VictimPool::Consider(const Session& session, const EvictionTerms& terms, const Claim& claim, Job& job) {
  const Rules& rules = session.rules();
  absl::InlinedVector<Candidate, 8> unprotected;
  bool may_go_whole = rules.KeepsGangs() && rules.MayGoWhole(job);
  for (Task* task : job.tasks) {
    if (!task->seated() || (&job == &claim.job && task->tentative())) continue;
    const Eligibility eligibility = terms.MayTake(claim, *task);
    may_go_whole &= eligibility == Eligibility::kYes;
    if (eligibility == Eligibility::kNo) continue;
    if (const Verdict verdict = rules.MayEvict(claim.job, *task); !verdict.allowed()) {
      may_go_whole = false;
      NoteProtection(verdict);
      continue;
    }
    unprotected.push_back(
        {.task = task, .only_as_surplus = rules.KeepsGangs() || eligibility == Eligibility::kSurplusOnly});
  }

  const Rival* rival = nullptr;
  for (Candidate& candidate : unprotected) {
    if (!may_go_whole && candidate.only_as_surplus && !job.CanSpare(*candidate.task)) {
      NoteProtection(Verdict::Deny("needed by a gang that may not go whole"));
      continue;
    }
    if (rival == nullptr) rival = &rivals_.emplace_back(job, may_go_whole);
    candidate.rival = rival;
    candidate.price = Price::Of(rules, *candidate.task);
    by_node_[candidate.task->node->index].push_back(&candidates_.emplace_back(candidate));
  }
}

void VictimPool::NoteProtection(const Verdict& verdict) {
  auto& counts = protections_.protections;
  auto known = std::ranges::find_if(counts, [&](const auto& entry) { return entry.first == verdict.reason; });
  if (known == counts.end()) known = counts.emplace(known, verdict.reason, 0);
  ++known->second;
  protections_.until = std::min(protections_.until, verdict.until);
}

std::vector<const Candidate*> VictimPool::In(const Queue& queue) const {
  std::vector<const Candidate*> members;
  for (const Candidate& candidate : candidates_) {
    if (candidate.rival->job().queue == &queue) members.push_back(&candidate);
  }
  return members;
}

}  // namespace basalt
