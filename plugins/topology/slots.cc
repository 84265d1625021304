#include "plugins/topology/slots.h"

#include <algorithm>

#include "plugins/constraints/node_match.h"
#include "scheduler/session/gang/packing.h"
#include "scheduler/session/nodes/filter_results.h"

namespace basalt::topology {
namespace {

// Keeps the sum over the largest cluster within its type.
constexpr int32_t kMostSlotsOnNode = 10'000;

bool HasSoftTaintFor(const Node& node, const Shape& shape) {
  return std::ranges::any_of(node.info.taints, [&shape](const Taint& taint) {
    return taint.effect == TaintEffect::kPreferNoSchedule && !Tolerates(shape.tolerations, taint);
  });
}

}  // namespace

// It may count too many, as for pods with an anti-affinity to each other, and never too few.
Slots SlotCounts::CountOn(const Session& session, const Node& node, NodeFinder* finder) const {
  const Shape& shape = *key_.shape;
  const Refusal refusal = FilterNode(session.profile().hooks(), shape, node, key_.horizon);
  if ((refusal && !refusal.eviction_helps) || (key_.avoids_soft_taints && HasSoftTaintFor(node, shape)))
    return {};
  const int32_t most = shape.host_ports.empty() ? kMostSlotsOnNode : 1;
  Slots slots{.when_empty = TimesItFits(shape.requests, node.info.allocatable, most)};
  if (finder != nullptr) {
    slots.free = TimesItFits(shape.requests, finder->Available(node), most);
  } else if (!refusal) {
    slots.free = TimesItFits(shape.requests, node.Free(key_.horizon), most);
  }
  slots.beside_others = slots.free < slots.when_empty ? slots.free : 0;
  return slots;
}

const std::vector<Slots>& SlotCounts::Refresh(const Session& session, const Network& network,
                                              NodeFinder* finder) {
  const Cluster& cluster = session.cluster();
  const Tree& tree = network.tree();
  if (std::exchange(tree_version_, network.version()) != network.version()) {
    nodes_version_ = 0;
    by_node_.assign(cluster.nodes().size(), {});
    by_domain_.assign(tree.size(), {});
  }
  cluster.ForEachNodeChangedSince(
      std::exchange(nodes_version_, cluster.nodes_version()), [&](const Node& node) {
        if (tree.LeafOf(node) == kNoDomain) return;
        const Slots after = CountOn(session, node, finder);
        const Slots before = std::exchange(by_node_[node.index], after);
        for (DomainId id = tree.LeafOf(node); id != kNoDomain; id = tree[id].parent) {
          by_domain_[id].free += after.free - before.free;
          by_domain_[id].beside_others += after.beside_others - before.beside_others;
          by_domain_[id].when_empty += after.when_empty - before.when_empty;
        }
      });
  return by_domain_;
}

}  // namespace basalt::topology
