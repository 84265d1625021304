#include "actions/victims/pool.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

namespace basalt {
namespace {

constexpr const char* kNeededByGang = "needed by a gang that may not go whole";

}  // namespace

VictimCost VictimJob::WholeCost() const {
  if (std::exchange(costed_when_assigned_, job_.assigned()) != job_.assigned()) {
    whole_cost_ = {};
    for (const Task* task : job_.tasks) {
      if (task->assigned()) whole_cost_ += VictimCost::Of(rules_, *task);
    }
  }
  return Amortised(whole_cost_);
}

VictimCost VictimJob::Amortised(VictimCost whole) const {
  whole.loss /= shared_by_;
  return whole;
}

bool VictimJob::Amortise(const Resources& requests, int32_t wanted) {
  Amount tasks = may_go_whole_ ? wanted : 1;
  requests.ForEach([&](const ResourceName& resource, Amount amount) {
    tasks = std::min(tasks, job_.allocated[resource] / amount);
  });
  shared_by_ = static_cast<int32_t>(std::max<Amount>(1, tasks));
  return shared_by_ > 1;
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
                    [](const auto& entry) { return absl::string_view(entry.first.reason); });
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
  const absl::flat_hash_set<const Job*> listed(policy.VictimJobs().begin(), policy.VictimJobs().end());
  for (const Job* job : jobs) {
    if (!listed.contains(job)) {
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

void VictimPool::Consider(const VictimPolicy& policy, const Preemptor& preemptor, Job& job) {
  JobCandidates found =
      FindCandidates(policy, preemptor, job, [this](const Task& /*task*/, const Verdict& why, bool is_veto) {
        if (is_veto) NoteProtection(why);
      });
  if (found.candidates.empty()) return;
  const VictimJob& victim_job = victim_jobs_.emplace_back(job, policy.rules(), found.may_go_whole);
  for (Candidate& candidate : found.candidates) {
    candidate.victim_job = &victim_job;
    candidate.cost = VictimCost::Of(policy.rules(), *candidate.task);
    by_node_[candidate.task->node->index].push_back(&candidates_.emplace_back(candidate));
  }
}

void VictimPool::NoteProtection(const Verdict& verdict) {
  auto& counts = protections_.protections;
  auto known =
      std::ranges::find_if(counts, [&](const auto& entry) { return entry.first.reason == verdict.reason; });
  if (known == counts.end()) {
    known = counts.emplace(known, verdict, 0);
    known->first.until = kNever;
  }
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
