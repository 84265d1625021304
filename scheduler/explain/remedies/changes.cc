#include "scheduler/explain/remedies/changes.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"
#include "scheduler/model/inputs.h"
#include "scheduler/model/quantity.h"

namespace basalt::api {
namespace {

Change EditGroup(const Job& job, const std::string& text, std::function<void(Cache&, GroupSpec&)> edit) {
  return {.key = text.substr(0, text.find_first_of("0123456789")),
          .describe = [text](Amount) { return text; },
          .apply =
              [key = job.key, edit = std::move(edit)](Cache& cache, Amount) {
                GroupInfo group = *cache.cluster().FindJob(key)->group;
                edit(cache, group.spec);
                cache.PutGroup(std::move(group));
              }};
}

// A queue cannot be opened below one that is closed, and opens with it.
Change OpenQueue(const Job& job) {
  std::vector<QueueInfo> queues = {job.queue->info};
  for (const Queue* above = job.queue->parent; above != nullptr && above->info.state != QueueState::kOpen;
       above = above->parent)
    queues.push_back(above->info);
  const std::string name = Quote(queues.back().name.view());
  std::string text = job.queue->present ? absl::StrCat("open queue ", name, " with `basalt queue open`")
                                        : "create queue " + name;
  return {.key = "queue",
          .describe = [text](Amount) { return text; },
          .apply =
              [queues](Cache& cache, Amount) {
                for (QueueInfo queue : queues) {
                  queue.state = QueueState::kOpen;
                  cache.PutQueue(std::move(queue));
                }
              }};
}

Change RaisePriority(const Job& job) {
  const int32_t highest = job.queue->buckets.rbegin()->first;
  return EditGroup(job, "give it a higher priority than the other jobs of its queue",
                   [highest](Cache& cache, GroupSpec& spec) {
                     spec.priority_class = Symbol("(higher)");
                     cache.PutPriorityClass({spec.priority_class, std::min(highest, INT32_MAX - 1) + 1});
                   });
}

Change LowerMinimum(const Job& job, int32_t minimum) {
  return EditGroup(job, absl::StrCat("lower its minimum from ", job.min_member(), " to ", minimum),
                   [minimum](Cache&, GroupSpec& spec) {
                     if (spec.min_resources) {
                       Resources(*spec.min_resources).ForEach([&](const ResourceName& name, Amount amount) {
                         spec.min_resources->Set(name, amount / spec.min_member * minimum);
                       });
                     }
                     spec.min_member = minimum;
                     spec.min_role_members.clear();
                   });
}

Change SoftenTopology(const Job& job, const std::string& text) {
  return EditGroup(job, text, [](Cache&, GroupSpec& spec) {
    if (spec.topology) spec.topology->hard = false;
    for (SubGroupPolicy& policy : spec.sub_group_policies) {
      if (policy.topology) policy.topology->hard = false;
    }
  });
}

void RaiseBy(Limits& limits, const ResourceName& resource, Amount amount) {
  if (limits[resource] != kUnlimited) limits.Set(resource, SaturatingAdd(limits[resource], amount));
}

// The queue that leaves the most of its guarantee unused, and then those above it that repeat that guarantee.
std::vector<Symbol> GuaranteesToLower(const Cluster& cluster, const Queue& own,
                                      const ResourceName& resource) {
  const auto rank = [&resource](const Queue& queue) {
    return std::pair(queue.children.empty(), queue.info.guarantee[resource] - queue.usage.used[resource]);
  };
  const Queue* best = nullptr;
  for (const auto& [name, queue] : cluster.queues()) {
    if (!own.IsWithin(*queue) && queue->info.guarantee[resource] > 0 &&
        (best == nullptr || rank(*queue) > rank(*best)))
      best = queue.get();
  }
  std::vector<Symbol> names;
  for (; best != nullptr && !own.IsWithin(*best); best = best->parent) {
    if (best->info.guarantee[resource] > 0) names.push_back(best->name());
  }
  return names;
}

// Only for the first limit that is a setting. The next round of the search sees the others.
void ProposeForLimits(const Cluster& cluster, const Job& job, const v1::Explanation& explanation,
                      std::vector<Change>& changes) {
  using Limit = v1::Explanation::Limit;
  const auto limit = std::ranges::find_if(explanation.limits(),
                                          [](const Limit& each) { return each.kind() != Limit::CLUSTER; });
  if (limit == explanation.limits().end()) return;
  const ResourceName resource(limit->resource());
  const Symbol name(limit->name());
  std::string what;
  const Amount short_by = ParseAmount(resource, limit->short_by()).value_or(1);
  Change change{.amount = short_by,
                .step = std::gcd(short_by, ParseAmount(resource, limit->needed()).value_or(1))};
  if (limit->kind() == Limit::CAPABILITY) {
    what = "raise the capability of queue " + Quote(limit->name());
    change.apply = [name, resource](Cache& cache, Amount amount) {
      QueueInfo queue = cache.cluster().FindQueue(name)->info;
      RaiseBy(queue.capability, resource, amount);
      cache.PutQueue(std::move(queue));
    };
  } else if (limit->kind() == Limit::RESOURCE_QUOTA) {
    what = "raise ResourceQuota " + Quote(limit->name());
    change.apply = [ns = job.key.ns, name, resource](Cache& cache, Amount amount) {
      QuotaInfo quota = *cache.cluster().Store<Quotas>().Find(ns, name);
      RaiseBy(quota.requests, resource, amount);
      RaiseBy(quota.limits, resource, amount);
      cache.ChangeStores(kQuotaChanged).Edit<Quotas>().Put(std::move(quota));
    };
  } else {
    const std::vector<Symbol> queues = GuaranteesToLower(cluster, *job.queue, resource);
    if (queues.empty()) return;
    what = "lower the guarantee of queue " +
           absl::StrJoin(queues, " and of ",
                         [](std::string* out, const Symbol& each) { *out += Quote(each.view()); });
    change.most = cluster.FindQueue(queues.front())->info.guarantee[resource];
    change.amount = std::min(change.most, short_by);
    change.apply = [queues, resource](Cache& cache, Amount amount) {
      for (const Symbol& each : queues) {
        QueueInfo queue = cache.cluster().FindQueue(each)->info;
        queue.guarantee = queue.guarantee.Excess({{resource, amount}});
        cache.PutQueue(std::move(queue));
      }
    };
  }
  change.key = what + limit->resource();
  change.describe = [what, resource](Amount amount) {
    return absl::StrCat(what, " by ", FormatAmount(resource, amount), " ", resource.view());
  };
  changes.push_back(std::move(change));
}

}  // namespace

bool HasHardTopology(const GroupSpec& spec) {
  const auto is_hard = [](const std::optional<NetworkTopology>& topology) {
    return topology && topology->hard;
  };
  return is_hard(spec.topology) ||
         std::ranges::any_of(spec.sub_group_policies, is_hard, &SubGroupPolicy::topology);
}

std::vector<Change> ProposeChanges(SnapshotScheduler& snapshot, const Job& job,
                                   const v1::Explanation& explanation) {
  using Message = v1::Explanation;
  const Message::Cause cause = explanation.cause();
  if (cause == Message::NO_QUEUE || cause == Message::QUEUE_NOT_OPEN) return {OpenQueue(job)};
  if (cause == Message::IN_LINE) return {RaisePriority(job)};
  if (cause == Message::PLUGIN && Is(explanation.refusal(), ReasonCode::kTopology))
    return {SoftenTopology(job, "name a tier that exists in its networkTopology, or give that `mode: soft`")};
  if (cause != Message::NOT_ADMITTED && cause != Message::QUEUE_LIMIT && cause != Message::NO_ROOM) return {};

  std::vector<Change> changes;
  ProposeForLimits(snapshot.cluster(), job, explanation, changes);
  if (cause == Message::NO_ROOM && HasHardTopology(job.spec()))
    changes.push_back(SoftenTopology(
        job, "allow a higher tier in its networkTopology, up to the whole cluster with `mode: soft`"));
  ProposeForNodes(snapshot, job, explanation, changes);
  const int32_t fitting = explanation.placed_pods() + explanation.fitting_pods();
  if (explanation.fitting_pods() > 0 && fitting < explanation.min_member())
    changes.push_back(LowerMinimum(job, fitting));
  const auto& [highest, peers] = *job.queue->buckets.rbegin();
  const bool has_rivals = highest > job.priority || peers.job_count > 1;
  // A job that has a next try has found victims already.
  if (!explanation.has_next_try() && has_rivals && !job.infeasible) changes.push_back(RaisePriority(job));
  return changes;
}

}  // namespace basalt::api
