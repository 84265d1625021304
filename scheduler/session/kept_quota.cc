#include "scheduler/session/kept_quota.h"

#include <algorithm>

namespace basalt {
namespace {

// As of the last `UpdateTotals`, so the moves of a gang that is being tried do not count.
bool WasAtWork(const Job& job) { return !job.demand.within_minimum.empty() || !job.demand.kept.empty(); }

// What the queue is guaranteed, the queues beside it cannot keep from it.
bool IsWithinGuarantee(const Queue& queue, const ResourceName& resource, Amount more) {
  const Amount claimed =
      SaturatingAdd(queue.usage.Taken(resource, Horizon::kSoon), queue.demand.kept[resource]);
  return SaturatingAdd(claimed, more) <= queue.info.guarantee[resource];
}

Amount LimitOf(const Framework& rules, const Job& job, const Queue& level, const ResourceName& resource) {
  const Amount capability = level.info.capability[resource];
  return &level == job.queue ? std::min(capability, rules.Unreserved(level, resource)) : capability;
}

}  // namespace

Amount KeptFrom(const Job& job, const Queue& level, const ResourceName& resource, Amount more,
                const Preemptible& overridden) {
  const Amount kept = level.demand.kept[resource] - job.demand.kept[resource] - overridden.inqueue[resource];
  if (kept <= 0 || (&level != job.queue && IsWithinGuarantee(*job.queue, resource, more))) return 0;
  // If more is kept than there is, jobs that gave way to each other would all wait.
  const Amount own = SaturatingAdd(job.demand.within_minimum[resource], job.demand.kept[resource]);
  return SaturatingAdd(job.allocated[resource], more) <= own ? 0 : kept;
}

Refusal CheckLaterPods(const Session& session, const Job& job,
                       absl::FunctionRef<Preemptible(const Queue&)> overridden) {
  if (!job.spec().min_resources || WasAtWork(job)) return {};
  const Resources needs = job.spec().min_resources->Excess(job.persisted.succeeded + job.failed.total());
  const Resources later = needs.Excess(job.allocated.total() + job.waiting.total());
  const Framework& rules = session.framework();
  for (const Queue* level = job.queue; level != nullptr && !later.empty(); level = level->parent) {
    const Preemptible taken = overridden(*level);
    const auto total = [&](const ResourceName& name) {
      const Amount others = SaturatingAdd(level->demand.within_minimum[name], level->demand.kept[name]) -
                            taken.within_minimum[name] - taken.inqueue[name];
      return SaturatingAdd(std::max<Amount>(0, others), needs[name]);
    };
    const auto is_short = [&](const ResourceName& name, Amount /*amount*/) {
      if (level != job.queue && IsWithinGuarantee(*job.queue, name, needs[name])) return false;
      // A conf may admit a job that could never have its `minResources`, and waiting would not help that one.
      const Amount most = std::min(rules.RealCapability(*level, name), session.cluster().capacity()[name]);
      return needs[name] <= most && total(name) > std::min(most, LimitOf(rules, job, *level, name));
    };
    const auto short_of = later.FindFirst(is_short);
    if (!short_of) continue;
    const Amount on_any_cluster =
        std::min(level->info.capability[*short_of], rules.Unreserved(*level, *short_of, kUnlimited));
    return {.text = "for the rest of the job's minResources, running jobs leave too little",
            .resource = short_of,
            .all_short = AllShort(later, session.cluster().capacity(), is_short),
            .nodes_help = total(*short_of) <= on_any_cluster,
            .for_later_pods = true,
            .code = ReasonCode::kQueueLimit};
  }
  return {};
}

bool UsesKeptQuota(const Session& session, const Job& job, const ResourceName& resource) {
  const Queue& queue = *job.queue;
  Amount kept = -job.demand.kept[resource];
  for (auto bucket = queue.buckets.lower_bound(job.priority); bucket != queue.buckets.end(); ++bucket)
    kept = SaturatingAdd(kept, bucket->second.demand.kept[resource]);
  return kept > 0 && SaturatingAdd(queue.usage.Taken(resource, Horizon::kSoon), kept) >
                         LimitOf(session.framework(), job, queue, resource);
}

Refusal CheckQuotaFor(const Session& session, const Job& job, const Resources& more, QuotaLevel quota_level,
                      Horizon horizon) {
  const Framework& rules = session.framework();
  if (Refusal refusal = rules.CheckQuota(*job.queue, more, quota_level, horizon)) return refusal;
  for (const Queue* level = job.queue; level != nullptr; level = level->parent) {
    if (level->demand.kept.total().empty()) continue;
    const auto is_short = [&](const ResourceName& name, Amount amount) {
      const Amount kept = KeptFrom(job, *level, name, amount, {});
      const Amount taken = SaturatingAdd(level->usage.Taken(name, Horizon::kSoon), amount);
      return kept > 0 && SaturatingAdd(taken, kept) > LimitOf(rules, job, *level, name);
    };
    if (const auto short_of = more.FindFirst(is_short)) {
      Refusal refusal =
          OverQueueLimit("what running jobs keep for their later pods leaves too little", *short_of);
      refusal.all_short = AllShort(more, session.cluster().capacity(), is_short);
      return refusal;
    }
  }
  return CheckLaterPods(session, job, [](const Queue& /*level*/) { return Preemptible{}; });
}

}  // namespace basalt
