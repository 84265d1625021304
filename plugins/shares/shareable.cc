#include "plugins/shares/shareable.h"

#include <algorithm>

#include "plugins/constraints/node_match.h"

namespace basalt {
namespace {

// Each is held against every node. Pods that ask in so many ways leave few nodes unwanted anyway.
constexpr size_t kMostShapes = 32;

}  // namespace

const Resources& ShareableRoom::ForAnyPod(const Cluster& cluster) {
  ReadChangedNodes(cluster);
  return for_any_.total();
}

const Resources& ShareableRoom::ForWaitingPods(const Cluster& cluster) {
  const PendingShapes& pending = cluster.pending_shapes();
  if (pending.size() == 0 || pending.size() > kMostShapes) return ForAnyPod(cluster);
  ReadChangedNodes(cluster);
  if (std::exchange(shapes_version_, pending.version()) == pending.version()) return for_waiting_.total();

  // On a quiet cluster the same shape comes and goes with each pod.
  std::vector<std::shared_ptr<const Shape>> shapes;
  pending.ForEach([&shapes](const auto& shape) { shapes.push_back(shape); });
  if (std::ranges::is_permutation(shapes, shapes_,
                                  [](const auto& a, const auto& b) { return SelectAlike(*a, *b); }))
    return for_waiting_.total();
  shapes_ = std::move(shapes);
  for (const auto& node : cluster.nodes()) {
    Row& row = rows_[node->index];
    if (row.wanted == IsWanted(*node)) continue;
    Count(row, -1);
    row.wanted = !row.wanted;
    Count(row, +1);
  }
  return for_waiting_.total();
}

void ShareableRoom::ReadChangedNodes(const Cluster& cluster) {
  rows_.resize(cluster.nodes().size());
  const uint64_t since = std::exchange(nodes_version_, cluster.nodes_version());
  cluster.ForEachNodeChangedSince(since, [&](const Node& node) {
    Row& row = rows_[node.index];
    Resources foreign;
    for (const Task* task : node.tasks) {
      if (task->job == nullptr && task->presence() == Presence::kStaying) foreign += task->requests();
    }
    Count(row, -1);
    row.whole = node.UsableCapacity().Excess(foreign);
    if (node.redefined > since) row.wanted = IsWanted(node);
    row.in_use = (node.usage.staying.total() + node.usage.leaving.total()).Excess(foreign).Min(row.whole);
    Count(row, +1);
  });
}

bool ShareableRoom::IsWanted(const Node& node) const {
  return shapes_.empty() || std::ranges::any_of(shapes_, [&node](const auto& shape) {
           return ToleratesHardTaints(shape->tolerations, node.info) &&
                  MatchesRequiredNodes(shape->node_selector, shape->required_nodes, node.info);
         });
}

void ShareableRoom::Count(const Row& row, int sign) {
  for_any_.Apply(row.whole, sign);
  for_waiting_.Apply(row.wanted ? row.whole : row.in_use, sign);
}

}  // namespace basalt
