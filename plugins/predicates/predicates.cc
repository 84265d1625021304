// Kubernetes' hard placement rules, in Volcano's order and with Kubernetes' messages.

#include <algorithm>

#include "plugins/constraints/node_match.h"
#include "plugins/predicates/inter_pod_rules.h"
#include "plugins/predicates/volumes/volumes.h"
#include "scheduler/session/phrases.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

// Kubernetes taints such nodes too, but a moment later. A pod that tolerates the taint may go there.
Refusal CheckNodeState(const Shape& shape, const NodeInfo& node) {
  static const Taint kCordoned = {.key = Symbol("node.kubernetes.io/unschedulable")};
  static const Taint kNotReady = {.key = Symbol("node.kubernetes.io/not-ready")};
  static const Taint kUnreachable = {.key = Symbol("node.kubernetes.io/unreachable")};

  if (node.cordoned && !Tolerates(shape.tolerations, kCordoned)) {
    return Refusal::Regardless("node(s) were unschedulable");
  }
  if (!node.ready && !Tolerates(shape.tolerations, kNotReady) &&
      !Tolerates(shape.tolerations, kUnreachable)) {
    return Refusal::Regardless("node(s) were not ready");
  }
  return {};
}

bool Collide(const HostPort& a, const HostPort& b) {
  return a.port == b.port && a.protocol == b.protocol && (a.ip.empty() || b.ip.empty() || a.ip == b.ip);
}

bool Collide(const InlineDisk& a, const InlineDisk& b) {
  return a.id == b.id && !(a.read_only && b.read_only);
}

// For host ports, or for disks.
template <typename Item>
bool AreFree(std::vector<Item> Shape::* items, const Shape& shape, const Node& node, Horizon horizon) {
  const std::vector<Item>& wanted = shape.*items;
  const auto collide = [](const Item& a, const Item& b) { return Collide(a, b); };
  return wanted.empty() || std::ranges::none_of(node.tasks, [&](const Task* task) {
           if (horizon == Horizon::kSoon && task->presence() == Presence::kReleasing) return false;
           return std::ranges::find_first_of(wanted, task->shape().*items, collide) != wanted.end();
         });
}

bool DeclaresFeatures(const Shape& shape, const NodeInfo& node) {
  return std::ranges::all_of(shape.node_features, [&node](const Symbol& feature) {
    return std::ranges::count(node.declared_features, feature) > 0;
  });
}

class BothTests final : public NodeTest {
 public:
  BothTests(std::unique_ptr<NodeTest> volumes, std::unique_ptr<NodeTest> neighbours)
      : volumes_(std::move(volumes)), neighbours_(std::move(neighbours)) {}

  Refusal Check(const Node& node) const override {
    const Refusal refusal = volumes_->Check(node);
    return refusal ? refusal : neighbours_->Check(node);
  }
  std::string Fault() const override { return volumes_->Fault(); }

 private:
  std::unique_ptr<NodeTest> volumes_;
  std::unique_ptr<NodeTest> neighbours_;
};

class Predicates final : public Plugin,
                         public NodeFilter,
                         public ClusterFilter,
                         public ClusterObserver,
                         public Volumes {
 public:
  explicit Predicates(Arguments& arguments)
      : Volumes(arguments),
        node_affinity_(arguments.Bool("predicate.NodeAffinityEnable", true)),
        taints_(arguments.Bool("predicate.TaintTolerationEnable", true)),
        ports_(arguments.Bool("predicate.NodePortsEnable", true)),
        pod_affinity_(arguments.Bool("predicate.PodAffinityEnable", true)),
        spread_(arguments.Bool("predicate.PodTopologySpreadEnable", true)) {
    arguments.Accept("predicate.CacheEnable");
    arguments.Accept("predicate.DynamicResourceAllocationEnable");
    arguments.Warn("dynamicresources.filterTimeoutSeconds", "Basalt does not allocate DRA claims");
  }

  Refusal Filter(const Shape& shape, const Node& node, Horizon horizon) const override {
    if (const Refusal refusal = CheckNodeState(shape, node.info)) return refusal;
    if (node_affinity_ && !MatchesRequiredNodes(shape.node_selector, shape.required_nodes, node.info)) {
      return Refusal::Regardless(kSelectorMismatch);
    }
    if (taints_ && !ToleratesHardTaints(shape.tolerations, node.info)) {
      return Refusal::Regardless("node(s) had untolerated taint(s)");
    }
    if (!DeclaresFeatures(shape, node.info)) {
      return Refusal::Regardless("node(s) didn't match Pod's required features");
    }
    if (!AreFree(&Shape::disks, shape, node, horizon)) {
      return Refusal::WhileOccupied("node(s) had no available disk");
    }
    if (ports_ && !AreFree(&Shape::host_ports, shape, node, horizon)) {
      return Refusal::WhileOccupied("node(s) didn't have free ports for the requested pod ports");
    }
    return {};
  }

  bool JudgesByLabelsAndTaints(const Shape& shape) const override {
    return (!ports_ || shape.host_ports.empty()) && shape.disks.empty() && shape.node_features.empty();
  }

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& session, const Task& task,
                                          Horizon horizon) const override {
    InterPodRules rules(session.cluster, task.pod, horizon);
    if (pod_affinity_) {
      rules.AddAffinity(pods_);
      rules.AddAntiAffinity(pods_, existing_anti_affinity_);
    }
    if (spread_) rules.AddSpread(pods_);
    std::unique_ptr<NodeTest> volumes = PrepareVolumeTest(session, task, horizon);
    if (rules.empty()) return volumes;
    auto neighbours = std::make_unique<InterPodRules>(std::move(rules));
    if (!volumes) return neighbours;
    return std::make_unique<BothTests>(std::move(volumes), std::move(neighbours));
  }

  void OnNodeAdded(const Cluster& /*cluster*/, const Node& node) override { pods_.CountNode(node, +1); }
  void OnNodeRemoved(const Cluster& /*cluster*/, const Node& node) override { pods_.CountNode(node, -1); }
  void OnTaskAdded(const Cluster& cluster, const Task& task) override { CountTask(cluster, task, +1); }
  void OnTaskRemoved(const Cluster& cluster, const Task& task) override { CountTask(cluster, task, -1); }

 private:
  void CountTask(const Cluster& cluster, const Task& task, int sign) {
    pods_.CountTask(cluster, task, sign);
    CountClaims(cluster, task, sign);
    for (const PodTerm& term : task.shape().anti_affinity.required)
      existing_anti_affinity_.CountTerm(task, term, 1, sign);
  }

  const bool node_affinity_;
  const bool taints_;
  const bool ports_;
  const bool pod_affinity_;
  const bool spread_;

  mutable PodCounter pods_;
  TermCounter existing_anti_affinity_;
};

BASALT_REGISTER_PLUGIN("predicates", Predicates);

}  // namespace
}  // namespace basalt
