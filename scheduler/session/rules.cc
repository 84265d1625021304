#include "scheduler/session/rules.h"

#include <algorithm>
#include <tuple>

#include "scheduler/model/preemptable.h"

namespace basalt {
namespace {

template <typename Hook, typename Compare>
std::weak_ordering FirstDifference(const std::vector<const Hook*>& hooks, Compare compare) {
  for (const Hook* hook : hooks) {
    if (const std::weak_ordering order = compare(*hook); std::is_neq(order)) return order;
  }
  return std::weak_ordering::equivalent;
}

Verdict BuiltInVeto(const Job& claimant, const Task& victim, absl::Time now) {
  if (victim.job->queue == claimant.queue && victim.job->priority > claimant.priority) {
    return Verdict::Deny("of a higher priority");
  }
  if (const Verdict marks = JudgeByMarks(victim); !marks.allowed()) return marks;
  // Its bind may still fail, and when it was bound is not known yet.
  if (victim.state == TaskState::kBinding) return Verdict::NotBefore(now + absl::Seconds(1), "being bound");
  if (victim.setback && now < victim.setback->not_evicted_before) {
    return Verdict::NotBefore(victim.setback->not_evicted_before, "left alone after a failed eviction");
  }
  return Verdict::Allow();
}

}  // namespace

bool Rules::Before(const Queue& a, const Queue& b) const {
  const std::weak_ordering order = FirstDifference(
      hooks_.queue_orders, [&](const QueueOrder& hook) { return hook.CompareQueues(view_, a, b); });
  if (std::is_neq(order)) return std::is_lt(order);
  return a.info.created != b.info.created ? a.info.created < b.info.created : a.name() < b.name();
}

bool Rules::Before(const Job& a, const Job& b) const {
  const std::weak_ordering order =
      FirstDifference(hooks_.job_orders, [&](const JobOrder& hook) { return hook.CompareJobs(view_, a, b); });
  if (std::is_neq(order)) return std::is_lt(order);
  return a.group->created != b.group->created ? a.group->created < b.group->created : a.key < b.key;
}

bool Rules::Before(const Task& a, const Task& b) const {
  const std::weak_ordering order = FirstDifference(
      hooks_.task_orders, [&](const TaskOrder& hook) { return hook.CompareTasks(view_, a, b); });
  if (std::is_neq(order)) return std::is_lt(order);
  return std::tie(a.ordinal, a.pod.created, a.pod.name, a.pod.uid) <
         std::tie(b.ordinal, b.pod.created, b.pod.name, b.pod.uid);
}

Refusal Rules::Admit(const Job& job, const Displaceable& displaceable) const {
  if (!job.spec().min_resources || hooks_.admission_rules.empty()) return {};
  for (const AdmissionRule* rule : hooks_.admission_rules.front()) {
    if (const Refusal refusal = rule->Admit(view_, job, displaceable)) return refusal;
  }
  return {};
}

Amount Rules::Share(const Queue& queue, ResourceName resource) const {
  Amount share = queue.info.capability[resource];
  for (const ShareRule* rule : hooks_.share_rules)
    share = std::min(share, rule->Share(view_, queue, resource));
  return share;
}

Refusal Rules::CheckQuota(const Queue& queue, const Resources& more, Allowance allowance,
                          Horizon horizon) const {
  const auto first_above = [&](Horizon when, auto limit) {
    return more.FindFirst([&](ResourceName resource, Amount amount) {
      return SaturatingAdd(queue.usage.Taken(resource, when), amount) > limit(resource);
    });
  };
  if (auto short_of = first_above(horizon, [&](ResourceName name) { return queue.info.capability[name]; })) {
    return {"its capability leaves too little", short_of, true};
  }
  if (allowance == Allowance::kCapability) return {};
  for (const ShareRule* rule : hooks_.share_rules) {
    if (auto short_of = first_above(Horizon::kSoon,
                                    [&](ResourceName name) { return rule->Ceiling(view_, queue, name); })) {
      return {"the guarantees of other queues leave too little", short_of, true};
    }
  }
  if (allowance == Allowance::kCeiling) return {};
  if (auto short_of = first_above(Horizon::kSoon, [&](ResourceName name) { return Share(queue, name); })) {
    return {"its share leaves too little", short_of, true};
  }
  return {};
}

bool Rules::PlacesTogether(const Job& job) const {
  return std::ranges::any_of(hooks_.gang_rules,
                             [&](const GangRule* rule) { return rule->PlacesTogether(job); });
}

bool Rules::Starves(const Job& job) const {
  return !hooks_.starvation_rules.empty() &&
         std::ranges::all_of(hooks_.starvation_rules.front(),
                             [&](const StarvationRule* rule) { return rule->Starves(view_, job); });
}

Verdict Rules::MayEvict(const Job& claimant, const Task& victim) const {
  Verdict longest = BuiltInVeto(claimant, victim, view_.now);
  if (victim.state == TaskState::kBinding) return longest;
  for (const EvictionGuard* guard : hooks_.eviction_guards) {
    const Verdict verdict = guard->MayEvict(view_, victim);
    if (!verdict.allowed() && (longest.allowed() || verdict.until > longest.until)) longest = verdict;
  }
  return longest;
}

Eligibility Rules::MayPreempt(const Claim& claim, const Task& victim) const {
  const Eligibility most =
      victim.job->priority < claim.job.priority ? Eligibility::kYes : Eligibility::kSurplusOnly;
  for (const auto& tier : hooks_.preemption_rules) {
    Eligibility strictest = Eligibility::kNoOpinion;
    for (const PreemptionRule* rule : tier)
      strictest = std::min(strictest, rule->MayPreempt(view_, claim, victim));
    if (strictest != Eligibility::kNoOpinion) return std::min(strictest, most);
  }
  return Eligibility::kNo;
}

bool Rules::MayGoWhole(const Job& job) const {
  return std::ranges::all_of(hooks_.gang_eviction_rules,
                             [&](const GangEvictionRule* rule) { return rule->MayGoWhole(job); });
}

double Rules::Cost(const Task& victim) const {
  double cost = 0;
  if (victim.tentative()) return cost;
  for (const EvictionCost* hook : hooks_.eviction_costs) cost += hook->Cost(view_, victim);
  return cost;
}

}  // namespace basalt
