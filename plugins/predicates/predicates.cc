// Kubernetes' hard placement rules, in Volcano's order and with Kubernetes' messages.

#include <algorithm>

#include "plugins/constraints/node_match.h"
#include "plugins/dra/dra.h"
#include "plugins/predicates/inter_pod_filter.h"
#include "plugins/volumes/volumes.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

// Kubernetes taints such nodes too, but a moment later. A pod that tolerates the taint may go there.
Refusal CheckNodeState(const Shape& shape, const NodeInfo& node) {
  static const Taint kCordoned = {.key = Symbol("node.kubernetes.io/unschedulable")};
  static const Taint kNotReady = {.key = Symbol("node.kubernetes.io/not-ready")};
  static const Taint kUnreachable = {.key = Symbol("node.kubernetes.io/unreachable")};

  if (node.cordoned && !Tolerates(shape.tolerations, kCordoned)) {
    return Refusal::Regardless("node(s) were unschedulable", ReasonCode::kNodeUnavailable);
  }
  if (!node.ready && !Tolerates(shape.tolerations, kNotReady) &&
      !Tolerates(shape.tolerations, kUnreachable)) {
    return Refusal::Regardless("node(s) were not ready", ReasonCode::kNodeUnavailable);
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

class Predicates final : public Plugin, public NodeFilter {
 public:
  explicit Predicates(Arguments& arguments)
      : node_affinity_(arguments.Bool("predicate.NodeAffinityEnable", true)),
        taints_(arguments.Bool("predicate.TaintTolerationEnable", true)),
        ports_(arguments.Bool("predicate.NodePortsEnable", true)) {
    AddPart(MakeVolumes(arguments));
    AddPart(MakeInterPodFilter(arguments));
    AddPart(MakeDra(arguments));
    arguments.Accept("predicate.CacheEnable");
  }

  Refusal Filter(const Shape& shape, const Node& node, Horizon horizon) const override {
    if (const Refusal refusal = CheckNodeState(shape, node.info)) return refusal;
    if (node_affinity_ && !MatchesRequiredNodes(shape.node_selector, shape.required_nodes, node.info)) {
      return Refusal::Regardless("node(s) didn't match Pod's node affinity/selector",
                                 ReasonCode::kNodeSelector);
    }
    if (taints_ && !ToleratesHardTaints(shape.tolerations, node.info)) {
      return Refusal::Regardless("node(s) had untolerated taint(s)", ReasonCode::kTaint);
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

 private:
  const bool node_affinity_;
  const bool taints_;
  const bool ports_;
};

BASALT_REGISTER_PLUGIN("predicates", Predicates);

}  // namespace
}  // namespace basalt
