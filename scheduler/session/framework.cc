#include "scheduler/session/framework.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace basalt {
namespace {

template <typename Hook, typename Compare>
std::weak_ordering FirstDifference(const std::vector<const Hook*>& hooks, Compare compare) {
  for (const Hook* hook : hooks) {
    if (const std::weak_ordering order = compare(*hook); std::is_neq(order)) return order;
  }
  return std::weak_ordering::equivalent;
}

// A Spark executor is beyond its group's `minMember`, but its quota was promised, so it is no elastic pods.
bool IsWithinMinResources(const Task& task) {
  const Job& job = *task.job;
  if (!job.group || !job.spec().min_resources) return false;
  const auto would_lack = [&](const ResourceName& resource, Amount amount) {
    return job.allocated[resource] - amount <
           (*job.spec().min_resources)[resource] - job.persisted.succeeded[resource];
  };
  return task.requests().FindFirst(would_lack).has_value();
}

}  // namespace

bool Framework::Before(const Queue& a, const Queue& b) const {
  const std::weak_ordering order = FirstDifference(
      hooks_.queue_orders, [&](const QueueOrder& hook) { return hook.CompareQueues(view_, a, b); });
  if (std::is_neq(order)) return std::is_lt(order);
  return a.info.created != b.info.created ? a.info.created < b.info.created : a.name() < b.name();
}

bool Framework::Before(const Job& a, const Job& b) const {
  const std::weak_ordering order =
      FirstDifference(hooks_.job_orders, [&](const JobOrder& hook) { return hook.CompareJobs(view_, a, b); });
  if (std::is_neq(order)) return std::is_lt(order);
  const absl::Time a_since = QueuedSince(a);
  const absl::Time b_since = QueuedSince(b);
  if (a_since != b_since) return a_since < b_since;
  return a.group->created != b.group->created ? a.group->created < b.group->created : a.key < b.key;
}

absl::Time Framework::QueuedSince(const Job& job) const {
  absl::Time since = job.group->created;
  for (const JobOrder* hook : hooks_.job_orders) since = std::max(since, hook->QueuedSince(job));
  return since;
}

bool Framework::Before(const Task& a, const Task& b) const {
  const std::weak_ordering order = FirstDifference(
      hooks_.task_orders, [&](const TaskOrder& hook) { return hook.CompareTasks(view_, a, b); });
  if (std::is_neq(order)) return std::is_lt(order);
  return std::tie(a.ordinal, a.pod.created, a.pod.name, a.pod.uid) <
         std::tie(b.ordinal, b.pod.created, b.pod.name, b.pod.uid);
}

bool Framework::QueuesHaveOwnHierarchy() const {
  return std::ranges::any_of(hooks_.queue_orders, [](const QueueOrder* order) {
    return order->IsHierarchical() && !order->FollowsParents();
  });
}

std::string Framework::FaultOf(const Queue& queue) const {
  std::string fault = queue.info.fault;
  for (const QueueCheck* check : hooks_.queue_checks) {
    if (fault.empty()) fault = check->FaultOf(queue);
  }
  return fault;
}

std::string Framework::FaultOf(const Job& job) const {
  std::string fault = job.spec().fault;
  for (const JobHook* hook : hooks_.job_hooks) {
    if (fault.empty()) fault = hook->FaultOf(view_, job);
  }
  return fault;
}

Refusal Framework::Admit(const Job& job, const Preemptible& preemptible) const {
  if (!job.spec().min_resources) return {};
  for (const auto& tier : hooks_.admission_rules) {
    bool judged = false;
    Refusal first;
    for (const AdmissionRule* rule : tier) {
      if (!rule->Judges(view_, job)) continue;
      Refusal refusal = rule->Admit(view_, job, preemptible);
      if (refusal) refusal.plugin = rule->plugin_name();
      // An autoscaler must not be told that nodes would help, if another rule would still refuse.
      if (refusal && !refusal.nodes_help) return refusal;
      if (!first) first = std::move(refusal);
      judged = true;
    }
    if (judged) return first;
  }
  return {};
}

Refusal Framework::Gate(const Job& job, JobHook::Stage stage) const {
  Refusal passed;
  for (const JobHook* hook : hooks_.job_hooks) {
    Refusal answer = hook->Gate(view_, job, stage);
    answer.plugin = hook->plugin_name();
    if (answer) return answer;
    if (passed.code == ReasonCode::kOther) passed = std::move(answer);
  }
  return passed;
}

Refusal Framework::GateEviction(const Job& job) const {
  for (const JobHook* hook : hooks_.job_hooks) {
    if (Refusal refusal = hook->GateEviction(view_, job)) return refusal;
  }
  return {};
}

Amount Framework::RealCapability(const Queue& queue, const ResourceName& resource) const {
  Amount ceiling = queue.info.capability[resource];
  for (const ShareRule* rule : hooks_.share_rules)
    ceiling = std::min(ceiling, rule->RealCapability(view_, queue, resource));
  return ceiling;
}

Amount Framework::Unreserved(const Queue& queue, const ResourceName& resource, Amount cluster_size) const {
  Amount unreserved = kUnlimited;
  for (const ShareRule* rule : hooks_.share_rules)
    unreserved = std::min(unreserved, rule->Unreserved(view_, queue, resource, cluster_size));
  return unreserved;
}

Amount Framework::Deserved(const Queue& queue, const ResourceName& resource) const {
  Amount share = queue.info.capability[resource];
  for (const ShareRule* rule : hooks_.share_rules)
    share = std::min(share, rule->Deserved(view_, queue, resource));
  return share;
}

Amount Framework::UncappedDeserved(const Queue& queue, const ResourceName& resource) const {
  Amount share = queue.info.capability[resource];
  for (const ShareRule* rule : hooks_.share_rules) {
    share = std::min(share, rule->UncappedDeserved(view_, queue, resource));
  }
  return share;
}

std::string Framework::ExplainLimit(const Queue& queue, const ResourceName& resource) const {
  for (const ShareRule* rule : hooks_.share_rules) {
    if (std::string why = rule->ExplainLimit(view_, queue, resource); !why.empty()) return why;
  }
  return "";
}

Refusal Framework::CheckQuota(const Queue& queue, const Resources& more, QuotaLevel quota_level,
                              Horizon horizon) const {
  std::vector<ResourceName> all_short;  // Of the last limit that was exceeded.
  const auto first_above = [&](const Queue& level, Horizon when, auto limit) {
    const auto is_short = [&](const ResourceName& resource, Amount amount) {
      return SaturatingAdd(level.usage.Taken(resource, when), amount) > limit(resource);
    };
    std::optional<ResourceName> first = more.FindFirst(is_short);
    if (first) all_short = AllShort(more, view_.cluster.capacity(), is_short);
    return first;
  };
  const auto naming_all = [&all_short](Refusal refusal) {
    refusal.all_short = std::move(all_short);
    return refusal;
  };
  for (const Queue* level = &queue; level != nullptr; level = level->parent) {
    const auto capability = [level](const ResourceName& name) { return level->info.capability[name]; };
    if (auto short_of = first_above(*level, horizon, capability)) {
      return naming_all(OverQueueLimit(level == &queue
                                           ? "its capability leaves too little"
                                           : "the capability of a queue above it leaves too little",
                                       *short_of));
    }
  }
  if (quota_level == QuotaLevel::kCapability) return {};
  std::optional<ResourceName> withheld =
      first_above(queue, Horizon::kSoon, [&](const ResourceName& name) { return Unreserved(queue, name); });
  for (const Queue* level = &queue; level != nullptr && !withheld; level = level->parent) {
    withheld = first_above(*level, Horizon::kSoon,
                           [&](const ResourceName& name) { return RealCapability(*level, name); });
  }
  if (withheld) {
    const auto on_any_cluster = [&](const ResourceName& name) { return Unreserved(queue, name, kUnlimited); };
    return {.text = "the guarantees of other queues leave too little",
            .resource = withheld,
            .all_short = all_short,
            .eviction_helps = true,
            .nodes_help = !first_above(queue, Horizon::kSoon, on_any_cluster),
            .code = ReasonCode::kQueueLimit};
  }
  if (quota_level == QuotaLevel::kRealCapability) return {};
  if (auto short_of = first_above(queue, Horizon::kSoon,
                                  [&](const ResourceName& name) { return Deserved(queue, name); })) {
    return naming_all(OverQueueLimit("its share leaves too little", *short_of));
  }
  return {};
}

bool Framework::PlacesTogether(const Job& job) const {
  return std::ranges::any_of(hooks_.gang_rules,
                             [&](const GangRule* rule) { return rule->PlacesTogether(job); });
}

Symbol Framework::DomainOf(const Node& node) const {
  for (const DomainSource* source : hooks_.domain_sources) {
    if (Symbol name = source->DomainOf(view_.cluster, node); !name.empty()) return name;
  }
  return {};
}

bool Framework::Starves(const Job& job) const {
  return !hooks_.starvation_rules.empty() &&
         std::ranges::all_of(hooks_.starvation_rules.front(),
                             [&](const StarvationRule* rule) { return rule->Starves(view_, job); });
}

bool Framework::MayClaim(const Queue& queue, const Resources& wanted) const {
  return std::ranges::all_of(hooks_.reclaim_rules,
                             [&](const ReclaimRule* rule) { return rule->MayClaim(view_, queue, wanted); });
}

bool Framework::MayReclaim(const ReclaimRequest& reclaim) const {
  return std::ranges::all_of(hooks_.reclaim_rules,
                             [&](const ReclaimRule* rule) { return rule->MayReclaim(view_, reclaim); });
}

int32_t Framework::DisruptionsAllowed(const Task& victim) const {
  int32_t allowed = std::numeric_limits<int32_t>::max();
  for (const DisruptionLimit* limit : hooks_.disruption_limits)
    allowed = std::min(allowed, limit->DisruptionsAllowed(view_, victim));
  return allowed;
}

Eligibility Framework::MayPreempt(const Preemptor& preemptor, const Task& victim) const {
  if (victim.job->priority >= preemptor.job.priority && IsWithinMinResources(victim)) return Eligibility::kNo;
  const Eligibility most =
      victim.job->priority < preemptor.job.priority ? Eligibility::kYes : Eligibility::kElasticOnly;
  for (const auto& tier : hooks_.preemption_rules) {
    Eligibility strictest = Eligibility::kNoOpinion;
    for (const PreemptionRule* rule : tier)
      strictest = std::min(strictest, rule->MayPreempt(view_, preemptor, victim));
    if (strictest != Eligibility::kNoOpinion) return std::min(strictest, most);
  }
  return Eligibility::kNo;
}

}  // namespace basalt
