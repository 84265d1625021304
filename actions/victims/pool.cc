#include "actions/victims/pool.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

namespace basalt {

VictimCost VictimJob::WholeCost() const {
  if (std::exchange(costed_when_assigned_, job_.assigned()) != job_.assigned()) {
    whole_cost_ = {};
    for (const Task* task : job_.tasks) {
      if (task->assigned()) whole_cost_ += VictimCost::Of(framework_, *task);
    }
  }
  return Amortised(whole_cost_);
}

VictimCost VictimJob::Amortised(VictimCost whole) const {
  whole.loss /= seats_;
  return whole;
}

bool VictimJob::Amortise(const Resources& requests, int32_t wanted) {
  Amount assignments = may_go_whole_ ? wanted : 1;
  requests.ForEach([&](const ResourceName& resource, Amount amount) {
    assignments = std::min(assignments, job_.allocated[resource] / amount);
  });
  seats_ = static_cast<int32_t>(std::max<Amount>(1, assignments));
  return seats_ > 1;
}

bool VictimPool::Amortise(const Resources& requests, int32_t wanted) {
  bool lowered = false;
  for (VictimJob& victim_job : victim_jobs_) lowered |= victim_job.Amortise(requests, wanted);
  return lowered;
}

VictimPool::VictimPool(const Session& session, const VictimPolicy& policy, const Preemptor& preemptor)
    : by_node_(session.cluster().nodes().size()) {
  for (Job* job : policy.VictimJobs()) Consider(policy, preemptor, *job);
  std::ranges::sort(protections_.protections, {},
                    [](const auto& entry) { return absl::string_view(entry.first); });
}

void VictimPool::Consider(const VictimPolicy& policy, const Preemptor& preemptor, Job& job) {
  const EvictionRules& rules = policy.rules();
  absl::InlinedVector<Candidate, 8> unprotected;
  bool may_go_whole = policy.MayGoWhole(job);
  for (Task* task : job.tasks) {
    if (!task->assigned() || (&job == &preemptor.job && task->assumed())) continue;
    const Eligibility eligibility = policy.MayTake(preemptor, *task);
    may_go_whole &= eligibility == Eligibility::kYes;
    if (eligibility == Eligibility::kNo) continue;
    if (const Verdict verdict = policy.MayEvict(preemptor.job, *task); !verdict.allowed()) {
      may_go_whole = false;
      NoteProtection(verdict);
      continue;
    }
    unprotected.push_back(
        {.task = task, .only_if_elastic = rules.KeepsGangs() || eligibility == Eligibility::kElasticOnly});
  }

  const VictimJob* victim_job = nullptr;
  for (Candidate& candidate : unprotected) {
    if (!may_go_whole && candidate.only_if_elastic && !job.CanSpare(*candidate.task)) {
      NoteProtection(Verdict::Deny("needed by a gang that may not go whole"));
      continue;
    }
    if (victim_job == nullptr) victim_job = &victim_jobs_.emplace_back(job, rules, may_go_whole);
    candidate.victim_job = victim_job;
    candidate.cost = VictimCost::Of(rules, *candidate.task);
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
    if (queue == nullptr || candidate.victim_job->job().queue->IsWithin(*queue))
      members.push_back(&candidate);
  }
  return members;
}

}  // namespace basalt
