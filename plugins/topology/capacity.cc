#include "plugins/topology/capacity.h"

#include <algorithm>
#include <limits>

#include "plugins/topology/fewest_domains.h"

namespace basalt::topology {

Capacity::Capacity(const Tree& tree, DomainId scope, const std::vector<Slots>& slots,
                   const Deficits& deficits, Piece piece)
    : tree_(tree), scope_(scope), slots_(slots), piece_(piece), pieces_(tree[scope].end - scope) {
  std::vector<int32_t> pods(pieces_.size());
  for (const auto& [leaf, deficit] : deficits) {
    if (tree.Contains(scope, leaf)) pods[leaf - scope] = -deficit;
  }
  for (DomainId id = tree[scope].end - 1; id >= scope; --id) {
    const Domain& domain = tree[id];
    const DomainId own = id - scope;
    if (domain.is_leaf()) pods[own] = std::max(0, pods[own] + slots[id].free);
    if (domain.tier <= piece.limit.value_or(kAnyTier)) pieces_[own] = pods[own] / piece.size;
    if (id == scope) break;
    pods[domain.parent - scope] += pods[own];
    pieces_[domain.parent - scope] += pieces_[own];
  }
}

DomainId Capacity::Best(const std::vector<DomainId>& candidates, int32_t pieces) const {
  const auto level = [this](DomainId id) { return std::pair(tree_[id].tier, tree_[id].is_rest); };
  const auto lowest = level(std::ranges::min(candidates, {}, level));
  const auto rank = [&](DomainId id) {
    Spans spans;
    if (!IsFinal(id)) Divide(id, pieces, {}, spans);
    const Slots& slots = slots_[id];
    const bool breaks_node = slots.beside_others / piece_.size < pieces;
    const DomainId parent = tree_[id].parent;
    return std::tuple(std::move(spans), breaks_node, slots.free == slots.when_empty, (*this)[id],
                      parent == kNoDomain ? 0 : slots_[parent].free, id);
  };
  std::optional<decltype(rank(kRoot))> best;
  for (const DomainId id : candidates) {
    if (level(id) != lowest) continue;
    if (auto own = rank(id); !best || own < *best) best = std::move(own);
  }
  return std::get<std::tuple_size_v<decltype(rank(kRoot))> - 1>(*best);
}

DomainId Capacity::Narrowest(int32_t pieces, const Peers& peers) const {
  if ((*this)[scope_] < pieces) return kNoDomain;
  DomainId around = kNoDomain;
  for (const auto& [id, distance] : peers) {
    if (tree_[id].is_leaf() && tree_.Contains(scope_, id))
      around = around == kNoDomain ? id : tree_.CommonAncestor(around, id);
  }
  if (around != kNoDomain) {
    while ((*this)[around] < pieces) around = tree_[around].parent;
    return around;
  }
  std::vector<DomainId> candidates = {scope_};
  for (DomainId id = scope_ + 1; id < tree_[scope_].end; ++id) {
    if ((*this)[id] >= pieces && !tree_[id].is_rest) candidates.push_back(id);
  }
  return Best(candidates, pieces);
}

std::vector<Share> Capacity::Divide(DomainId id, int32_t pieces, const Peers& peers) const {
  Spans spans;
  std::vector<Share> shares = Divide(id, pieces, peers, spans);
  std::ranges::sort(shares, {}, &Share::domain);
  return shares;
}

std::vector<Share> Capacity::Divide(DomainId id, int32_t pieces, const Peers& peers, Spans& spans) const {
  std::vector<Share> shares = {{id, pieces}};
  while (!std::ranges::all_of(shares, [this](const Share& share) { return IsFinal(share.domain); })) {
    std::vector<DomainId> below;
    for (const Share& share : shares) {
      if (IsFinal(share.domain)) {
        below.push_back(share.domain);
      } else {
        std::ranges::copy_if(tree_[share.domain].children, std::back_inserter(below),
                             [this](DomainId child) { return (*this)[child] > 0; });
      }
    }
    shares = Pick(std::move(below), pieces, peers);
    spans.push_back(static_cast<int32_t>(shares.size()));
  }
  // The roomiest blocks need not have the roomiest racks.
  if (!peers.empty() || spans.size() < 2 || spans[spans.size() - 2] == 1) return shares;
  std::optional<Cover> fewest = FewestDomains(*this, id, pieces, spans.size());
  if (!fewest || fewest->spans >= spans) return shares;
  spans = fewest->spans;
  shares = Pick(std::move(fewest->domains), pieces, peers);
  return shares;
}

std::vector<Share> Capacity::Pick(std::vector<DomainId> candidates, int32_t pieces,
                                  const Peers& peers) const {
  constexpr int64_t kFar = std::numeric_limits<int64_t>::max();
  const auto distance = [&peers](DomainId id) {
    const auto found = peers.find(id);
    return found == peers.end() ? kFar : found->second;
  };
  std::ranges::sort(candidates, {}, [&](DomainId id) {
    return std::tuple(distance(id), tree_[id].is_rest, -(*this)[id], id);
  });

  std::vector<Share> shares;
  for (auto next = candidates.begin(); pieces > 0; ++next) {
    DomainId taken = *next;
    if ((*this)[taken] >= pieces && distance(taken) == kFar) {
      std::vector<DomainId> sufficient;
      std::copy_if(next, candidates.end(), std::back_inserter(sufficient),
                   [&](DomainId id) { return (*this)[id] >= pieces; });
      taken = Best(sufficient, pieces);
    }
    shares.push_back({taken, std::min(pieces, (*this)[taken])});
    pieces -= shares.back().pieces;
  }
  return shares;
}

}  // namespace basalt::topology
