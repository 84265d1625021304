// Changes that let a job use nodes which it cannot use now, or add nodes.

#include <algorithm>
#include <map>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/explain/assumed_pods.h"
#include "scheduler/explain/remedies/changes.h"
#include "scheduler/explain/status/reasons.h"
#include "scheduler/model/quantity.h"
#include "scheduler/session/nodes/filter_results.h"

namespace basalt::api {
namespace {

// No real name begins so.
constexpr absl::string_view kNewNode = "(new) ";

const Symbol& HostnameKey() {
  static const Symbol kKey("kubernetes.io/hostname");
  return kKey;
}

// A pod cannot be edited, so the job is submitted again, and loses its place in line. `how` completes that
// advice.
Change Resubmit(const Job& job, absl::Time now, const std::string& how, std::function<void(Shape&)> edit) {
  const auto apply = [key = job.key, now, edit = std::move(edit)](Cache& cache, Amount) {
    const Job& old = *cache.cluster().FindJob(key);
    GroupInfo group{.key = key, .uid = old.group->uid + "-again", .created = now, .spec = old.spec()};
    if (group.spec.min_resources && group.spec.min_member > 0) {
      Shape mean;
      group.spec.min_resources->ForEach([&](const ResourceName& name, Amount amount) {
        mean.requests.Set(name, amount / group.spec.min_member);
      });
      const Resources before = mean.requests;
      edit(mean);
      if (mean.requests != before) group.spec.min_resources = mean.requests.Times(group.spec.min_member);
    }
    std::vector<PodInfo> pods;
    for (const Task* task : old.tasks) pods.push_back(Renewed(task->pod));
    for (const PodInfo& pod : pods) cache.RemovePod(pod.uid);
    cache.RemoveGroup(key);
    cache.PutGroup(std::move(group));
    for (PodInfo& pod : pods) {
      Shape shape = *(pod.stated_shape ? pod.stated_shape : pod.shape);
      edit(shape);
      pod.shape = Shape::Intern(std::move(shape));
      pod.stated_shape = nullptr;
      pod.created = now;
      cache.PutPod(std::move(pod));
    }
  };
  return {.key = how, .describe = [how](Amount) { return "submit it again " + how; }, .apply = apply};
}

Change Tolerate(const Job& job, absl::Time now, const Taint& taint) {
  return Resubmit(job, now, "with a toleration of the taint " + Quote(taint.key.view()),
                  [key = taint.key](Shape& shape) {
                    shape.tolerations.push_back({.key = key, .op = Toleration::Operator::kExists});
                  });
}

Change DropSelector(const Job& job, absl::Time now, const Shape& shape) {
  return Resubmit(job, now, "without selecting " + FormatNodeRules(shape), [](Shape& edited) {
    edited.node_selector = {};
    edited.required_nodes.reset();
  });
}

Change AskForLess(const Job& job, absl::Time now, const Shape& shape, const Resources& largest) {
  const std::optional<ResourceName> absent =
      shape.requests.FindFirst([&](const ResourceName& name, Amount) { return largest[name] == 0; });
  Resources limits;
  shape.requests.Excess(largest).ForEach(
      [&](const ResourceName& name, Amount) { limits.Set(name, largest[name]); });
  const std::string how = absent ? absl::StrCat("without ", absent->view(), ", which no node has")
                                 : absl::StrCat("with at most ", FormatResources(limits),
                                                " for each pod, as the largest node has");
  return Resubmit(job, now, how, [absent, largest](Shape& edited) {
    if (absent) edited.requests.Set(*absent, 0);
    if (!absent) edited.requests = edited.requests.Min(largest);
  });
}

Change BringBackNodes() {
  return {.key = "uncordon",
          .describe = [](Amount) { return "bring back the nodes that are cordoned or not ready"; },
          .apply =
              [](Cache& cache, Amount) {
                for (const auto& node : cache.cluster().nodes()) {
                  if (!node->present || (node->info.ready && !node->info.cordoned)) continue;
                  NodeInfo info = node->info;
                  info.ready = true;
                  info.cordoned = false;
                  std::erase_if(info.taints, IsOfNodeCondition);
                  cache.PutNode(std::move(info));
                }
              }};
}

// `kind` completes "add 2 nodes ...".
Change AddNodes(NodeInfo model, const std::string& kind, const Resources& needs) {
  Amount count = 1;
  needs.ForEach([&](const ResourceName& name, Amount amount) {
    if (const Amount each = model.allocatable[name]; each > 0)
      count = std::max(count, ((amount - 1) / each) + 1);
  });
  return {.key = "nodes",
          .amount = count,
          .describe =
              [kind](Amount nodes) {
                return absl::StrCat("add ", nodes, nodes == 1 ? " node " : " nodes ", kind);
              },
          .apply =
              [model = std::move(model)](Cache& cache, Amount nodes) {
                constexpr Amount kMostNewNodes = 10'000;
                for (Amount i = 0; i < std::min(nodes, kMostNewNodes); ++i) {
                  NodeInfo node = model;
                  node.name = Symbol(absl::StrCat(kNewNode, cache.cluster().node_count()));
                  node.labels.Set(HostnameKey(), node.name);
                  cache.PutNode(std::move(node));
                }
              }};
}

// For a pod that no node could ever take.
std::optional<NodeInfo> NodeMadeFor(const Shape& shape) {
  NodeInfo node{.allocatable = shape.requests};
  std::vector<Requirement> rules = shape.node_selector.requirements;
  if (shape.required_nodes && !shape.required_nodes->empty())
    std::ranges::copy(shape.required_nodes->front().labels.requirements, std::back_inserter(rules));
  for (const Requirement& rule : rules) {
    if (rule.key == HostnameKey()) return std::nullopt;
    if (rule.op == Requirement::Operator::kExists) node.labels.Set(rule.key, {});
    if (rule.op == Requirement::Operator::kIn && !rule.values.empty())
      node.labels.Set(rule.key, rule.values.front());
  }
  return node;
}

// What the nodes say to one pod.
struct Survey {
  static Survey Of(SnapshotScheduler& snapshot, const Shape& shape) {
    Survey survey;
    for (const auto& node : snapshot.cluster().nodes()) {
      if (!node->present || absl::StartsWith(node->name().view(), kNewNode)) continue;
      survey.largest = survey.largest.Max(node->info.allocatable);
      const Refusal refusal =
          FilterNode(snapshot.scheduler().profile().hooks(), shape, *node, Horizon::kSoon);
      if (!refusal || refusal.eviction_helps) {
        const auto rank = [&shape](const Node& each) {
          return std::pair(shape.requests.DominantShare(each.info.allocatable), each.index);
        };
        if (survey.usable == nullptr || rank(*node) < rank(*survey.usable)) survey.usable = node.get();
      } else if (!shape.requests.FirstAbove(node->Free(Horizon::kSoon))) {
        survey.idle.try_emplace(refusal.code, node.get());
      }
    }
    return survey;
  }

  const Node* usable = nullptr;            // The largest that could take it.
  std::map<ReasonCode, const Node*> idle;  // For each refusal, a node that has room.
  Resources largest;
};

// What more nodes must bring, as far as is known. The search adds to it.
Resources Lacking(const Shape& shape, const v1::Explanation& explanation) {
  if (!explanation.misfits().empty()) {
    const int32_t missing = explanation.min_member() - explanation.placed_pods() - explanation.fitting_pods();
    return shape.requests.Times(std::clamp(missing, 1, explanation.misfits(0).count()));
  }
  Resources lacking;
  for (const v1::Explanation::Limit& limit : explanation.limits()) {
    const ResourceName name(limit.resource());
    lacking.Set(name, ParseAmount(name, limit.short_by()).value_or(0));
  }
  return lacking;
}

std::shared_ptr<const Shape> ShapeThatWaits(SnapshotScheduler& snapshot, const Job& job,
                                            const v1::Explanation& explanation) {
  for (const Task* task : job.tasks) {
    if (explanation.misfits().empty() ? task->state == TaskState::kWaiting
                                      : task->pod.name == explanation.misfits(0).pods(0))
      return task->pod.shape;
  }
  const std::vector<PodInfo> assumed =
      AssumedPods(job, AssumedTolerations(snapshot.cluster()), snapshot.now());
  return assumed.empty() ? nullptr : assumed.front().shape;
}

}  // namespace

void ProposeForNodes(SnapshotScheduler& snapshot, const Job& job, const v1::Explanation& explanation,
                     std::vector<Change>& changes) {
  const std::shared_ptr<const Shape> shape = ShapeThatWaits(snapshot, job, explanation);
  const bool is_over_quota =
      explanation.cause() != v1::Explanation::NO_ROOM && !changes.empty() && !job.pending.limit.nodes_help;
  if (!shape || is_over_quota || !shape->unsupported.empty()) return;
  const Survey survey = Survey::Of(snapshot, *shape);

  if (survey.idle.contains(ReasonCode::kNodeUnavailable)) changes.push_back(BringBackNodes());
  if (const auto tainted = survey.idle.find(ReasonCode::kTaint); tainted != survey.idle.end()) {
    for (const Taint& taint : tainted->second->info.taints) {
      if (std::ranges::count(shape->tolerations, taint.key, &Toleration::key) > 0) continue;
      changes.push_back(Tolerate(job, snapshot.now(), taint));
      break;
    }
  }
  if (survey.idle.contains(ReasonCode::kNodeSelector) && !FormatNodeRules(*shape).empty())
    changes.push_back(DropSelector(job, snapshot.now(), *shape));
  if (!survey.largest.empty() && shape->requests.FirstAbove(survey.largest))
    changes.push_back(AskForLess(job, snapshot.now(), *shape, survey.largest));

  const Resources lacking = Lacking(*shape, explanation);
  if (survey.usable != nullptr) {
    changes.push_back(
        AddNodes(survey.usable->info,
                 absl::StrCat("like ", survey.usable->name().view(),
                              HasHardTopology(job.spec()) ? " and in one network domain with that node" : ""),
                 lacking));
  } else if (std::optional<NodeInfo> made = NodeMadeFor(*shape)) {
    Resources requests = shape->requests;
    requests.Set(ResourceName::Pods(), 0);

    const std::string rules = FormatNodeRules(*shape);
    changes.push_back(AddNodes(
        *std::move(made),
        absl::StrCat("with ", rules, rules.empty() ? "" : " and ", "at least ", FormatResources(requests)),
        lacking));
  }
}

}  // namespace basalt::api
