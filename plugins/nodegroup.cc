// Keeps a queue's pods to the groups of nodes that its `spec.affinity` names, and within its limit for each
// group. A node's group is its label `volcano.sh/nodegroup-name`.
//
// A required group scores 100 and a preferred one 50 more. One that the queue would rather avoid may be used
// too, and scores -1.
#include <algorithm>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "plugins/constraints/node_match.h"
#include "scheduler/base/text.h"
#include "scheduler/model/names.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

const Symbol& NodeGroupKey() {
  static const Symbol kKey("volcano.sh/nodegroup-name");
  return kKey;
}

const Symbol* NodeGroupOf(const Node& node) { return node.info.labels.Find(NodeGroupKey()); }

bool Lists(const std::vector<Symbol>& groups, const Symbol& group) {
  return std::ranges::count(groups, group) > 0;
}

// Whether a new node of the group could suit the shape. The nodes that it has tell what a new one would be
// like.
bool CouldGrowFor(const Cluster& cluster, const Symbol& group, const Shape& shape) {
  bool has_nodes = false;
  for (const auto& node : cluster.nodes()) {
    const Symbol* own = NodeGroupOf(*node);
    if (own == nullptr || *own != group) continue;
    has_nodes = true;
    if (MatchesRequiredNodes(shape.node_selector, shape.required_nodes, node->info) &&
        !shape.requests.FirstAbove(node->info.allocatable)) {
      return true;
    }
  }
  return !has_nodes &&
         std::ranges::all_of(shape.node_selector.requirements, [&group](const Requirement& each) {
           return each.key != NodeGroupKey() || each.Admits(&group);
         });
}

class NodeGroupTest final : public NodeTest {
 public:
  NodeGroupTest(const Cluster& cluster, const Task& task, const NodeGroupRules& affinity, bool strict,
                std::vector<std::pair<Symbol, Limits>> left)
      : cluster_(cluster), task_(task), affinity_(affinity), strict_(strict), left_(std::move(left)) {
    for (const auto& [group, limits] : left_) {
      const auto too_much = [&most = limits](const ResourceName& name, Amount amount) {
        return amount > most[name];
      };
      if (task.requests().FindFirst(too_much)) full_.push_back(group);
    }
  }

  Refusal Check(const Node& node) const override {
    const Symbol* group = NodeGroupOf(node);
    if (group == nullptr) {
      return strict_ || affinity_.has_affinity() ? Refusal::Regardless("node(s) were in no node group")
                                                 : Refusal{};
    }
    if (!Allows(*group)) return Refusal::Regardless("node(s) didn't match the queue's node group affinity");
    return Lists(full_, *group)
               ? Refusal::WhileOccupied("node(s) were in a node group where the queue is at its limit")
               : Refusal{};
  }

  // The rest of the gang must fit in what is left of the groups that could grow for it.
  bool OverQuota() const override {
    if (std::ranges::none_of(left_, [this](const auto& entry) { return Allows(entry.first); })) return false;
    std::set<Symbol> growing;
    for (const std::vector<Symbol>* groups :
         {&affinity_.required, &affinity_.preferred, &affinity_.avoided}) {
      std::ranges::copy_if(*groups, std::inserter(growing, growing.end()), [this](const Symbol& group) {
        return Allows(group) && !Lists(full_, group) && CouldGrowFor(cluster_, group, task_.shape());
      });
    }
    if (growing.empty())
      return std::ranges::any_of(full_, [this](const Symbol& group) { return Allows(group); });
    const Job& job = *task_.job;
    const Resources& needs =
        job.count(TaskState::kWaiting) <= job.Missing() ? job.waiting.total() : task_.requests();
    return needs
        .FindFirst([&](const ResourceName& name, Amount amount) { return amount > LeftIn(growing, name); })
        .has_value();
  }

 private:
  Amount LeftIn(const std::set<Symbol>& groups, const ResourceName& resource) const {
    Amount total = 0;
    for (const Symbol& group : groups) {
      const auto left = std::ranges::find(left_, group, &std::pair<Symbol, Limits>::first);
      total = SaturatingAdd(total, left == left_.end() ? kUnlimited : left->second[resource]);
    }
    return total;
  }

  bool Allows(const Symbol& group) const {
    const bool wanted = Lists(affinity_.required, group) || Lists(affinity_.preferred, group);
    return Lists(affinity_.avoided, group) || (wanted && !Lists(affinity_.forbidden, group));
  }

  const Cluster& cluster_;
  const Task& task_;
  const NodeGroupRules& affinity_;
  bool strict_;
  std::vector<std::pair<Symbol, Limits>> left_;  // Of the queue's limit for each group.
  std::vector<Symbol> full_;
};

class NodeGroups final : public Plugin,
                         public QueueCheck,
                         public ClusterFilter,
                         public ClusterScorer,
                         public ClusterObserver {
 public:
  explicit NodeGroups(Arguments& arguments)
      : strict_(arguments.Bool("strict", true)),
        ordered_(arguments.Bool("enablePreferredOrder", false)),
        inherits_(arguments.Hierarchy()) {}

  std::string FaultOf(const Queue& queue) const override { return queue.info.node_groups.fault; }
  bool Reads(QueueSetting setting) const override { return setting == QueueSetting::kNodeGroups; }

  void CheckQueue(const Cluster& cluster, const Queue& queue,
                  std::vector<std::string>& mistakes) const override {
    if (std::string fault = FaultOf(queue); !fault.empty()) mistakes.push_back(std::move(fault));
    for (const auto& limit : queue.info.node_groups.limits) {
      const auto is_in_group = [&limit](const std::unique_ptr<Node>& node) {
        const Symbol* group = NodeGroupOf(*node);
        return group != nullptr && *group == limit.first;
      };
      if (std::ranges::any_of(cluster.nodes(), is_in_group)) continue;
      mistakes.push_back(absl::StrCat("annotation ", kNodeGroupLimitsKey, " limits the node group ",
                                      Quote(limit.first.view()), ", but no node has that as its label ",
                                      NodeGroupKey().view()));
    }
  }

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& session, const Task& task,
                                          Horizon horizon) const override {
    const Queue& queue = *task.job->queue;
    std::vector<std::pair<Symbol, Limits>> left = queue.info.node_groups.limits;
    for (auto& [group, limits] : left) {
      const auto usage = usage_.find(std::pair(queue.name(), group));
      if (usage == usage_.end()) continue;
      for (const auto& [resource, limit] : std::vector(limits.entries()))
        limits.Set(resource, std::max<Amount>(0, limit - usage->second.Taken(resource, horizon)));
    }
    return std::make_unique<NodeGroupTest>(session.cluster, task, AffinityOf(session.cluster, queue), strict_,
                                           std::move(left));
  }

  bool TreatsAlike(const Task& /*a*/, const Task& /*b*/) const override { return true; }
  bool DependsOnPeers(const Task& /*task*/) const override { return false; }

  bool Scores(const SessionView& session, const Task& task) const override {
    const NodeGroupRules& affinity = AffinityOf(session.cluster, *task.job->queue);
    return !affinity.preferred.empty() || !affinity.avoided.empty();
  }

  void AddScores(const SessionView& session, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override {
    const NodeGroupRules& affinity = AffinityOf(session.cluster, *task.job->queue);
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (const Symbol* group = NodeGroupOf(*nodes[i])) scores[i] += ScoreOf(affinity, *group);
    }
  }

  void OnTaskAdded(const Cluster& /*cluster*/, const Task& task) override {
    Count(task.job, *task.node, task.presence(), task.requests(), +1);
  }
  void OnTaskRemoved(const Cluster& /*cluster*/, const Task& task) override {
    Count(task.job, *task.node, task.presence(), task.requests(), -1);
  }
  void OnVacantSlot(const Job& job, const Node& node, const Resources& requests, int sign) override {
    Count(&job, node, Presence::kPipelined, requests, sign);
  }

 private:
  using QueueAndGroup = std::pair<Symbol, Symbol>;

  void Count(const Job* job, const Node& node, Presence presence, const Resources& requests, int sign) {
    const Symbol* group = NodeGroupOf(node);
    if (group == nullptr || job == nullptr || job->charged_queue() == nullptr) return;
    const auto usage = usage_.try_emplace(QueueAndGroup(job->charged_queue()->name(), *group)).first;
    usage->second[presence].Apply(requests, sign);
    const auto& [used, releasing, pipelined] = usage->second;
    if (sign < 0 && used.total().empty() && releasing.total().empty() && pipelined.total().empty())
      usage_.erase(usage);
  }

  const NodeGroupRules& AffinityOf(const Cluster& cluster, const Queue& queue) const {
    static const Symbol kRoot(kRootQueue);
    // The parents may form a cycle.
    const Queue* step = &queue;
    for (size_t depth = 0; inherits_ && step != nullptr && depth < cluster.queues().size(); ++depth) {
      if (step->info.node_groups.has_affinity()) return step->info.node_groups;
      if (step->name() == kRoot) break;
      step = cluster.FindQueue(step->info.parent.empty() ? kRoot : step->info.parent);
    }
    return queue.info.node_groups;
  }

  double ScoreOf(const NodeGroupRules& affinity, const Symbol& group) const {
    if (Lists(affinity.avoided, group)) return -1;
    const double required = Lists(affinity.required, group) ? 100 : 0;
    const auto from_here = affinity.preferred.end() - std::ranges::find(affinity.preferred, group);
    if (from_here == 0) return required;
    return required +
           (ordered_ ? 50 * static_cast<double>(from_here) / static_cast<double>(affinity.preferred.size())
                     : 50);
  }

  const bool strict_;
  const bool ordered_;
  const bool inherits_;
  absl::flat_hash_map<QueueAndGroup, Usage> usage_;
};

BASALT_REGISTER_PLUGIN("nodegroup", NodeGroups);

}  // namespace
}  // namespace basalt
