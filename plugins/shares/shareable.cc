#include "plugins/shares/shareable.h"

#include <algorithm>

#include "plugins/constraints/node_match.h"

namespace basalt {
namespace {

// Each is pipelined against every node. Pods that ask in so many ways leave few nodes unwanted anyway.
constexpr size_t kMostShapes = 32;

}  // namespace

Resources ShareableResources::ForAnyPod(const Cluster& cluster) {
  ReadChangedNodes(cluster);
  return cluster.capacity().Excess(foreign_.total());
}

Resources ShareableResources::ForWaitingPods(const Cluster& cluster) {
  const PendingShapes& pending = cluster.pending_shapes();
  if (pending.size() == 0 || pending.size() > kMostShapes) return ForAnyPod(cluster);
  ReadChangedNodes(cluster);
  if (std::exchange(shapes_version_, pending.version()) == pending.version())
    return cluster.capacity().Excess(out_of_reach_.total());

  // On a quiet cluster the same shape comes and goes with each pod.
  std::vector<std::shared_ptr<const Shape>> shapes;
  pending.ForEach([&shapes](const auto& shape) { shapes.push_back(shape); });
  if (std::ranges::is_permutation(shapes, shapes_,
                                  [](const auto& a, const auto& b) { return SelectAlike(*a, *b); }))
    return cluster.capacity().Excess(out_of_reach_.total());
  shapes_ = std::move(shapes);
  for (const auto& node : cluster.nodes()) {
    Row& row = rows_[node->index];
    if (row.wanted == IsWanted(*node)) continue;
    row.wanted = !row.wanted;
    Recount(*node);
  }
  return cluster.capacity().Excess(out_of_reach_.total());
}

void ShareableResources::ReadChangedNodes(const Cluster& cluster) {
  rows_.resize(cluster.nodes().size());
  const uint64_t since = std::exchange(nodes_version_, cluster.nodes_version());
  cluster.ForEachNodeChangedSince(since, [&](const Node& node) {
    if (node.redefined > since) rows_[node.index].wanted = IsWanted(node);
    Recount(node);
  });
}

bool ShareableResources::IsWanted(const Node& node) const {
  return shapes_.empty() || std::ranges::any_of(shapes_, [&node](const auto& shape) {
           return ToleratesHardTaints(shape->tolerations, node.info) &&
                  MatchesRequiredNodes(shape->node_selector, shape->required_nodes, node.info);
         });
}

void ShareableResources::CountTask(const Task& task, int sign) {
  if (task.job != nullptr || task.presence() != Presence::kUsed) return;
  Tally& on_node = foreign_on_[task.node->index];
  on_node.Apply(task.requests(), sign);
  if (on_node.total().empty()) foreign_on_.erase(task.node->index);
}

void ShareableResources::Recount(const Node& node) {
  Row& row = rows_[node.index];
  const auto found = foreign_on_.find(node.index);
  if (row.wanted && found == foreign_on_.end() && row.out_of_reach.empty()) return;
  foreign_.Subtract(row.foreign);
  out_of_reach_.Subtract(row.out_of_reach);
  const Resources usable = node.UsableCapacity();
  const Resources foreign = found == foreign_on_.end() ? Resources() : found->second.total();
  const Resources in_use = (node.usage.used.total() + node.usage.releasing.total()).Excess(foreign);
  row.foreign = foreign.Min(usable);
  row.out_of_reach = row.wanted ? row.foreign : usable.Excess(in_use).Max(row.foreign);
  foreign_.Add(row.foreign);
  out_of_reach_.Add(row.out_of_reach);
}

}  // namespace basalt
