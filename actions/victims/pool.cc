#include "actions/victims/pool.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "scheduler/session/gang/packing.h"

namespace basalt {
namespace {

// For how many such tasks, up to `wanted`, these resources suffice.
int32_t TasksThatFit(const Resources& allocated, const Resources& requests, int32_t wanted) {
  return wanted > 1 ? std::max(1, TimesItFits(requests, allocated, wanted)) : 1;
}

}  // namespace

VictimCost VictimJob::WholeCost() const {
  // Summing a large job again for each pod that it loses would take quadratic time, and hardly change the
  // result.
  constexpr int32_t kNoticeableShare = 64;
  if (costed_when_assigned_ < 0 ||
      std::abs(job_.assigned() - costed_when_assigned_) * kNoticeableShare > job_.assigned()) {
    costed_when_assigned_ = job_.assigned();
    whole_cost_ = {};
    for (const Task* task : job_.tasks) {
      if (task->assigned()) whole_cost_ += VictimCost::Of(rules_, *task);
    }
  }
  return Amortised(job_.allocated.total(), whole_cost_);
}

VictimCost VictimJob::CostOfPeers(const Task& task) const {
  VictimCost cost;
  for (const Task* peer : task.sub_group->tasks) {
    if (peer != &task && peer->assigned()) cost += VictimCost::Of(rules_, *peer);
  }
  return cost;
}

VictimCost Amortisation::Of(const Resources& allocated, VictimCost whole) const {
  whole.loss /= TasksThatFit(allocated, requests, tasks);
  return whole;
}

JobCandidates FindCandidates(const VictimPolicy& policy, const Preemptor& preemptor, const Job& job,
                             absl::FunctionRef<void(const Task&, const Verdict&, bool)> on_protected) {
  JobCandidates found{.may_go_whole = policy.MayGoWhole(job)};
  for (Task* task : job.tasks) {
    if (!task->assigned() || (&job == &preemptor.job && task->assumed())) continue;
    const Eligibility eligibility = policy.MayTake(preemptor, *task);
    found.may_go_whole &= eligibility == Eligibility::kYes;
    if (eligibility == Eligibility::kNo) {
      on_protected(*task, policy.WhyIneligible(preemptor, *task), /*is_veto=*/false);
    } else if (const Verdict verdict = policy.MayEvict(preemptor.job, *task); !verdict.allowed()) {
      found.may_go_whole = false;
      on_protected(*task, verdict, /*is_veto=*/true);
    } else {
      found.candidates.push_back(
          {.task = task,
           .only_if_elastic = policy.rules().KeepsGangs() || eligibility == Eligibility::kElasticOnly});
    }
  }
  if (found.may_go_whole) return found;
  const auto needed = std::ranges::remove_if(found.candidates, [&](const Candidate& candidate) {
    if (!candidate.only_if_elastic || job.CanSpare(*candidate.task)) return false;
    on_protected(*candidate.task, Verdict::Deny(kNeededByGang), /*is_veto=*/true);
    return true;
  });
  found.candidates.erase(needed.begin(), needed.end());
  return found;
}

void ReportProtected(const VictimPolicy& policy, const Preemptor& preemptor, absl::Span<Job* const> jobs,
                     Action::OnProtected report) {
  for (Job* job : jobs) {
    if (!policy.Covers(*job)) {
      for (const Task* task : job->tasks) {
        if (task->assigned()) report(*task, policy.WhyIneligible(preemptor, *task));
      }
      continue;
    }
    FindCandidates(policy, preemptor, *job, [&](const Task& task, const Verdict& why, bool /*is_veto*/) {
      // It is more useful to know why the gang may not be evicted whole.
      const bool for_policy =
          why.reason == kNeededByGang && policy.MayTake(preemptor, task) != Eligibility::kYes;
      const Verdict cause = for_policy ? policy.WhyIneligible(preemptor, task) : why;
      report(task, cause.code == ReasonCode::kPriority ? cause : why);
    });
  }
}

VictimPool::VictimPool(VictimIndex& index, const VictimPolicy& policy, const Preemptor& preemptor)
    : index_(index),
      policy_(policy),
      job_(preemptor.job),
      task_(preemptor.task),
      goal_(job_.allocated.total() + preemptor.unassigned) {
  if (index.in_use()) return;
  for (const VictimGroup& group : policy.groups()) {
    for (Job* job : *group.jobs) Of(*job);
  }
}

const std::vector<const Candidate*>& VictimPool::Of(Job& job) {
  const auto [entry, is_new] = by_job_.try_emplace(&job);
  if (!is_new) return entry->second;
  index_.Spend(2 + job.assigned());
  const Resources unassigned = goal_.Excess(job_.allocated.total());
  JobCandidates found = FindCandidates(
      policy_, {job_, task_, unassigned}, job, [this](const Task& task, const Verdict& why, bool is_veto) {
        const bool indexed =
            index_.in_use() && (why.reason == kNeededByGang || !policy_.rules().MayEvict(task).allowed());
        if (is_veto && !indexed) AddProtection(protections_, why, 1);
      });
  if (found.candidates.empty()) return entry->second;
  const VictimJob& victim_job =
      victim_jobs_.emplace_back(job, policy_.rules(), amortisation, found.may_go_whole);
  for (Candidate& candidate : found.candidates) {
    candidate.victim_job = &victim_job;
    candidate.cost = VictimCost::Of(policy_.rules(), *candidate.task);
    entry->second.push_back(&candidates_.emplace_back(candidate));
    by_node_[candidate.task->node].candidates.push_back(&candidates_.back());
  }
  return entry->second;
}

const std::vector<const Candidate*>& VictimPool::On(const Node& node) {
  OnNode& on_node = by_node_[&node];
  if (!index_.in_use() || std::exchange(on_node.complete, true)) return on_node.candidates;
  for (const Task* task : node.tasks) {
    if (task->assigned() && task->job != nullptr && !by_job_.contains(task->job) &&
        policy_.Covers(*task->job))
      Of(*task->job);
  }
  return on_node.candidates;
}

std::vector<const Candidate*> VictimPool::In(const Queue* queue) {
  for (const VictimGroup& group : policy_.groups()) {
    if (!index_.in_use() || (queue != nullptr && !group.queue->IsWithin(*queue))) continue;
    for (const RankedJob& ranked : index_.Ranked(policy_, group)) Of(*ranked.job);
  }
  std::vector<const Candidate*> members;
  for (const Candidate& candidate : candidates_) {
    if (queue == nullptr || candidate.victim_job->job().queue->IsWithin(*queue))
      members.push_back(&candidate);
  }
  return members;
}

bool VictimPool::AnyWholeFitsTwice(const Resources& requests) const {
  if (index_.in_use()) return index_.AnyWholeFitsTwice(policy_, requests);
  return std::ranges::any_of(victim_jobs_, [&requests](const VictimJob& each) {
    return each.may_go_whole() && TasksThatFit(each.job().allocated.total(), requests, 2) > 1;
  });
}

}  // namespace basalt
