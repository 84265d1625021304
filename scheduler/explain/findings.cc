#include "scheduler/explain/findings.h"

#include <algorithm>
#include <map>

#include "scheduler/explain/messages.h"
#include "scheduler/explain/status/reasons.h"
#include "scheduler/model/quantity.h"
#include "scheduler/session/action.h"
#include "scheduler/session/gang/gang_placement.h"
#include "scheduler/session/nodes/filter_results.h"

namespace basalt::api {
namespace {

using Limit = v1::Explanation::Limit;

constexpr int kMostFitErrors = 10;
constexpr int kMostPodNames = 5;

struct Bound {
  Limit::Kind kind;
  absl::string_view name;
  Amount limit = 0;
  Amount used = 0;
};

// True if the bound is exceeded.
bool AddIfExceeded(const Bound& bound, const ResourceName& resource, Amount needed,
                   v1::Explanation& explanation) {
  const Amount total = SaturatingAdd(bound.used, needed);
  if (needed == 0 || total <= bound.limit) return false;
  Limit& limit = *explanation.add_limits();
  limit.set_kind(bound.kind);
  limit.set_name(std::string(bound.name));
  limit.set_resource(std::string(resource.view()));
  limit.set_limit(FormatAmount(resource, bound.limit));
  limit.set_used(FormatAmount(resource, bound.used));
  limit.set_needed(FormatAmount(resource, needed));
  limit.set_short_by(FormatAmount(resource, total - bound.limit));
  return true;
}

void FindQuotas(const Cluster& cluster, const Job& job, v1::Explanation& explanation) {
  const Resources requests = NextNeeds(job);
  const Resources& limits = job.spec().min_limits;
  for (const auto& [name, quota] : cluster.Store<Quotas>().In(job.key.ns)) {
    for (const ResourceName& resource : NamesIn(requests + limits)) {
      if (!AddIfExceeded({Limit::RESOURCE_QUOTA, name.view(), quota.requests[resource]}, resource,
                         requests[resource], explanation)) {
        AddIfExceeded({Limit::RESOURCE_QUOTA, name.view(), quota.limits[resource]}, resource,
                      limits[resource], explanation);
      }
    }
  }
}

void AddShortage(const Session& session, const Shape& shape, const ResourceName& resource,
                 v1::Explanation::Misfit& message) {
  Amount most_free = 0;
  Amount largest = 0;
  for (const auto& node : session.cluster().nodes()) {
    const auto rules_out = [&](const NodeFilter* filter) {
      const Refusal refusal = filter->Filter(shape, *node, Horizon::kNow);
      return refusal && !refusal.eviction_helps;
    };
    if (!node->present || std::ranges::any_of(session.profile().hooks().node_filters, rules_out)) continue;
    most_free = std::max(most_free, node->Free(resource, Horizon::kNow));
    largest = std::max(largest, node->info.allocatable[resource]);
  }
  v1::Explanation::Misfit::Shortage& shortage = *message.add_shortages();
  shortage.set_resource(std::string(resource.view()));
  shortage.set_needed(FormatAmount(resource, shape.requests[resource]));
  shortage.set_most_free(FormatAmount(resource, most_free));
  shortage.set_largest(FormatAmount(resource, largest));
}

// "Insufficient" would puzzle someone who can see that the node is idle.
int CountReserved(const Session& session, const Shape& shape, const ResourceName& resource) {
  return static_cast<int>(std::ranges::count_if(session.cluster().nodes(), [&](const auto& node) {
    const Usage& usage = node->usage;
    return node->present && shape.requests[resource] > node->Free(resource, Horizon::kNow) &&
           !shape.requests.FirstAbove(
               node->info.allocatable.Excess(usage.used.total() + usage.releasing.total())) &&
           IsOfNodeResources(FilterNode(session.profile().hooks(), shape, *node, Horizon::kNow));
  }));
}

void DescribeFitError(const Session& session, const FitError& fit_error, v1::Explanation::Misfit& message) {
  const Shape& shape = *fit_error.shape;
  shape.requests.ForEach([&message](const ResourceName& resource, Amount amount) {
    if (resource != ResourceName::Pods())
      (*message.mutable_requests())[std::string(resource.view())] = FormatAmount(resource, amount);
  });
  message.set_node_selector(FormatNodeRules(shape));
  message.set_fault(shape.unsupported.empty()
                        ? fit_error.fault
                        : "it needs " + shape.unsupported.str() + ", which Basalt cannot check");
  for (const auto& [refusal, nodes] : CountsByReason(fit_error)) {
    const auto add = [&, &refusal = refusal](const char* more, int count) {
      if (count <= 0) return;
      v1::Explanation::Misfit::RuledOut& ruled_out = *message.add_ruled_out();
      ruled_out.set_reason(refusal.str() + more);
      ruled_out.set_nodes(count);
      *ruled_out.mutable_source() = SourceOf(refusal.plugin, refusal.code);
    };
    const int reserved =
        refusal.resource && IsOfNodeResources(refusal) ? CountReserved(session, shape, *refusal.resource) : 0;
    add("", nodes - reserved);
    add(", since what is idle is reserved for another job", reserved);
    if (refusal.resource) AddShortage(session, shape, *refusal.resource, message);
  }
}

// Guarantees are not to blame where the cluster would be too small without any.
Amount RealCapabilityToBlame(const Session& session, const Job& job, const Queue& queue,
                             const ResourceName& resource, Amount wanted) {
  const bool beyond_cluster = job.pending.limit.nodes_help && wanted > session.cluster().capacity()[resource];
  if (beyond_cluster) return kUnlimited;
  const Amount limit = session.framework().RealCapability(queue, resource);
  return job.admitted && &queue == job.queue
             ? std::min(limit, session.framework().Unreserved(queue, resource))
             : limit;
}

}  // namespace

void FindLimits(const Session& session, const Job& job, v1::Explanation& explanation) {
  const Cluster& cluster = session.cluster();
  const Resources needs = NextNeeds(job);
  Preemptible preemptible;
  if (!job.admitted && job.spec().min_resources) {
    for (const Profile::Step& step : session.profile().steps())
      step.action->AddPreemptible(session, job, preemptible);
    if (session.profile().Reads("ResourceQuota")) FindQuotas(cluster, job, explanation);
  }
  const Resources freed = preemptible.within_minimum + preemptible.inqueue;
  std::vector<ResourceName> resources =
      AllShort(needs, cluster.capacity(), [](const ResourceName&, Amount) { return true; });
  if (resources.empty()) resources = NamesIn(needs);
  for (const ResourceName& resource : resources) {
    bool exceeded = false;
    for (const Queue* queue = job.queue; queue != nullptr; queue = queue->parent) {
      const Resources claimed =
          (queue->demand.within_minimum.total() + queue->demand.inqueue.total()).Excess(freed);
      const Amount used = job.admitted
                              ? SaturatingAdd(queue->usage.Taken(resource, Horizon::kNow),
                                              queue->demand.kept[resource] - job.demand.kept[resource])
                              : claimed[resource];
      const absl::string_view name = queue->name().view();
      const Amount limit =
          RealCapabilityToBlame(session, job, *queue, resource, SaturatingAdd(used, needs[resource]));
      exceeded |=
          AddIfExceeded({Limit::CAPABILITY, name, queue->info.capability[resource], used}, resource,
                        needs[resource], explanation) ||
          AddIfExceeded({Limit::GUARANTEES, name, limit, used}, resource, needs[resource], explanation);
    }
    if (exceeded || !job.pending.limit.nodes_help) continue;
    Amount used =
        SaturatingAdd(cluster.usage().Taken(resource, Horizon::kSoon), cluster.demand().inqueue[resource]);
    used = std::max<Amount>(0, used - (freed + preemptible.elastic)[resource]);
    AddIfExceeded({Limit::CLUSTER, "", cluster.capacity()[resource], used}, resource, needs[resource],
                  explanation);
  }
}

Unplaced FindFitErrors(Session& session, Job& job, v1::Explanation& explanation) {
  std::vector<Task*> waiting = job.tasks;
  std::erase_if(waiting, [](const Task* task) { return task->state != TaskState::kWaiting; });
  std::ranges::sort(waiting,
                    [&](const Task* a, const Task* b) { return session.framework().Before(*a, *b); });

  const Transaction trial(session);
  GangPlacement placement(session, GangUnit::MinimumOf(job, waiting));
  if (session.framework().AwaitsGang(job)) {
    FreeNodeFinder finder(session, Horizon::kNow);
    placement.Place(finder);
    explanation.set_fitting_pods(
        static_cast<int32_t>(std::erase_if(waiting, [](const Task* task) { return task->assigned(); })));
  }
  const Arrangement::Shortage& shortage = placement.shortage();
  if (shortage.is_too_large) return {};
  // Then one by one, to see why each of the others has no node.
  std::vector<const Task*> unplaced;
  for (Task* task : waiting) {
    const auto alike = [task](const Task* other) { return other->pod.shape == task->pod.shape; };
    const int index = static_cast<int>(std::ranges::find_if(unplaced, alike) - unplaced.begin());
    if (index == explanation.misfits_size()) {
      const NodeSet* domain = placement.BestDomainOf(*task);
      NodeChooser::Choice choice = session.ChooseNode(*task, Horizon::kNow, domain);
      if (choice.node == nullptr && domain != nullptr) choice = session.ChooseNode(*task, Horizon::kNow);
      if (choice.node != nullptr) {
        session.Move(*task, TaskState::kAllocated, choice.node);
        explanation.set_fitting_pods(explanation.fitting_pods() + 1);
        continue;
      }
      if (index == kMostFitErrors) continue;
      unplaced.push_back(task);
      session.CountInsufficient(choice);
      DescribeFitError(session, choice.fit_error, *explanation.add_misfits());
    }
    v1::Explanation::Misfit& message = *explanation.mutable_misfits(index);
    message.set_count(message.count() + 1);
    if (message.pods_size() < kMostPodNames) message.add_pods(task->pod.name);
  }
  return {std::move(unplaced), shortage.has_no_other ? shortage.best : nullptr};
}

}  // namespace basalt::api
