#include "scheduler/session/ranking.h"

#include <algorithm>
#include <bit>

#include "absl/container/inlined_vector.h"

namespace basalt {
namespace {

Refusal Insufficient(ResourceName resource, bool eviction_helps) {
  if (resource == ResourceName::Pods()) return {"node(s) pod number exceeded", std::nullopt, eviction_helps};
  return {"Insufficient", resource, eviction_helps};
}

}  // namespace

Refusal FilterNode(const Hooks& hooks, const Shape& shape, const Node& node, Horizon horizon) {
  Refusal occupied;
  for (const NodeFilter* filter : hooks.node_filters) {
    const Refusal refusal = filter->Filter(shape, node, horizon);
    if (refusal && !refusal.eviction_helps) return refusal;
    if (!occupied) occupied = refusal;
  }
  const std::optional<ResourceName> short_of = shape.requests.FindFirst(
      [&](ResourceName resource, Amount amount) { return amount > node.Free(resource, horizon); });
  if (!short_of) return occupied;
  const std::optional<ResourceName> too_small = shape.requests.FirstAbove(node.info.allocatable);
  return Insufficient(too_small.value_or(*short_of), !too_small);
}

void NodeRanking::Reset(std::shared_ptr<const Shape> shape, Horizon horizon) {
  shape_ = std::move(shape);
  horizon_ = horizon;
  answers_.clear();
}

void NodeRanking::Refresh(const Cluster& cluster, const Hooks& hooks) {
  if (answers_.empty() || answers_.size() < cluster.nodes().size()) {
    Rebuild(cluster, hooks);
  } else {
    cluster.ForEachNodeChangedSince(version_, [&](const Node& node) {
      Ask(node, hooks);
      for (size_t match = (answers_.size() + node.index) / 2; match > 0; match /= 2) Play(cluster, match);
    });
  }
  version_ = cluster.nodes_version();
}

void NodeRanking::Rebuild(const Cluster& cluster, const Hooks& hooks) {
  const size_t leaves = std::bit_ceil(cluster.nodes().size());
  answers_.assign(leaves, kAbsent);
  scores_.resize(leaves);
  refusals_.clear();
  winners_.assign(2 * leaves, kNobody);
  for (const auto& node : cluster.nodes()) Ask(*node, hooks);
  for (size_t match = leaves - 1; match > 0; --match) Play(cluster, match);
}

void NodeRanking::Ask(const Node& node, const Hooks& hooks) {
  int16_t& answer = answers_[node.index];
  int32_t& leaf = winners_[answers_.size() + node.index];
  if (answer >= 0) --refusals_[answer].second;
  answer = kAbsent;
  leaf = kNobody;
  if (!node.present) return;

  if (const Refusal refusal = FilterNode(hooks, *shape_, node, horizon_)) {
    auto known = std::ranges::find(refusals_, refusal, &std::pair<Refusal, int>::first);
    if (known == refusals_.end()) known = refusals_.emplace(known, refusal, 0);
    ++known->second;
    answer = static_cast<int16_t>(known - refusals_.begin());
    return;
  }
  answer = kTaken;
  leaf = static_cast<int32_t>(node.index);
  scores_[node.index] = 0;
  for (const NodeScorer* scorer : hooks.node_scorers) scores_[node.index] += scorer->Score(*shape_, node);
}

bool NodeRanking::Beats(const Cluster& cluster, int32_t a, int32_t b) const {
  if (a == kNobody || b == kNobody) return a != kNobody;
  if (scores_[a] != scores_[b]) return scores_[a] > scores_[b];
  return cluster.nodes()[a]->name() < cluster.nodes()[b]->name();
}

void NodeRanking::Play(const Cluster& cluster, size_t match) {
  const int32_t left = winners_[2 * match];
  const int32_t right = winners_[2 * match + 1];
  winners_[match] = Beats(cluster, left, right) ? left : right;
}

Node* NodeRanking::FindBest(const Cluster& cluster, absl::FunctionRef<bool(const Node&)> accept) const {
  // A heap of the matches whose nodes have not been offered yet.
  absl::InlinedVector<size_t, 32> open;
  const auto worse = [&](size_t a, size_t b) { return Beats(cluster, winners_[b], winners_[a]); };
  const auto add = [&](size_t match) {
    if (winners_[match] == kNobody) return;
    open.push_back(match);
    std::push_heap(open.begin(), open.end(), worse);
  };
  for (add(1); !open.empty();) {
    std::pop_heap(open.begin(), open.end(), worse);
    const size_t top = open.back();
    open.pop_back();
    Node* node = cluster.nodes()[winners_[top]].get();
    if (accept(*node)) return node;
    for (size_t match = answers_.size() + node->index; match != top; match /= 2) add(match ^ 1U);
  }
  return nullptr;
}

}  // namespace basalt
