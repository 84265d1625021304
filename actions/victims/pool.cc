#include "actions/victims/pool.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

namespace basalt {

Price Rival::WholePrice() const {
  if (std::exchange(priced_when_seated_, job_.seated()) != job_.seated()) {
    whole_price_ = {};
    for (const Task* task : job_.tasks) {
      if (task->seated()) whole_price_ += Price::Of(rules_, *task);
    }
  }
  return Amortised(whole_price_);
}

Price Rival::Amortised(Price whole) const {
  whole.cost /= seats_;
  return whole;
}

bool Rival::Amortise(const Resources& requests, int32_t wanted) {
  Amount seats = may_go_whole_ ? wanted : 1;
  requests.ForEach([&](const ResourceName& resource, Amount amount) {
    seats = std::min(seats, job_.allocated[resource] / amount);
  });
  seats_ = static_cast<int32_t>(std::max<Amount>(1, seats));
  return seats_ > 1;
}

bool VictimPool::Amortise(const Resources& requests, int32_t wanted) {
  bool lowered = false;
  for (Rival& rival : rivals_) lowered |= rival.Amortise(requests, wanted);
  return lowered;
}

VictimPool::VictimPool(const Session& session, const EvictionTerms& terms, const Claim& claim)
    : by_node_(session.cluster().nodes().size()) {
  for (Job* job : terms.Rivals()) Consider(terms, claim, *job);
  std::ranges::sort(protections_.protections, {},
                    [](const auto& entry) { return absl::string_view(entry.first); });
}

void VictimPool::Consider(const EvictionTerms& terms, const Claim& claim, Job& job) {
  const EvictionRules& rules = terms.rules();
  absl::InlinedVector<Candidate, 8> unprotected;
  bool may_go_whole = terms.MayGoWhole(job);
  for (Task* task : job.tasks) {
    if (!task->seated() || (&job == &claim.job && task->tentative())) continue;
    const Eligibility eligibility = terms.MayTake(claim, *task);
    may_go_whole &= eligibility == Eligibility::kYes;
    if (eligibility == Eligibility::kNo) continue;
    if (const Verdict verdict = terms.MayEvict(claim.job, *task); !verdict.allowed()) {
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
    if (rival == nullptr) rival = &rivals_.emplace_back(job, rules, may_go_whole);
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

std::vector<const Candidate*> VictimPool::In(const Queue* queue) const {
  std::vector<const Candidate*> members;
  for (const Candidate& candidate : candidates_) {
    if (queue == nullptr || candidate.rival->job().queue->IsWithin(*queue)) members.push_back(&candidate);
  }
  return members;
}

}  // namespace basalt
