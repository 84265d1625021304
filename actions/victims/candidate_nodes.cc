#include "actions/victims/candidate_nodes.h"

#include <algorithm>

#include "actions/victims/bundles.h"
#include "scheduler/session/gang/node_finder.h"

namespace basalt {
namespace {

// Estimates are exact unless predicates or plugins have a say, so more than one is rarely needed.
constexpr int kMostDryRuns = 32;

constexpr auto kDearer = [](const auto& a, const auto& b) { return b < a; };

}  // namespace

Resources ShortfallOn(const Node& node, const Resources& requests) {
  Resources shortfall;
  requests.ForEach([&](const ResourceName& resource, Amount amount) {
    shortfall.Set(resource, std::max<Amount>(0, SaturatingAdd(amount, -node.Free(resource, Horizon::kSoon))));
  });
  return shortfall;
}

bool CandidateNodes::Entry::operator<(const Entry& other) const {
  if (cost < other.cost || other.cost < cost) return cost < other.cost;
  return node->name() < other.node->name();
}

CandidateNodes::CandidateNodes(const Session& session, const VictimPool& pool, const Shape& shape,
                               const NodeSet* within)
    : session_(session),
      pool_(pool),
      shape_(shape),
      within_(within),
      versions_(session.cluster().nodes().size()) {
  ForEachNode(session.cluster(), within, [this](Node& node) { Reconsider(node); });
}

void CandidateNodes::Reconsider(Node& node) {
  if (within_ != nullptr && !within_->Contains(node)) return;
  const uint32_t version = ++versions_[node.index];
  if (const std::optional<VictimCost> cost = Estimate(node)) Push({*cost, &node, version});
}

std::optional<VictimCost> CandidateNodes::Estimate(const Node& node) const {
  if (!node.present || pool_.On(node).empty()) return std::nullopt;
  const std::vector<Bundle> bundles = ListBundles(session_.framework(), pool_.On(node));
  if (bundles.empty()) return std::nullopt;
  // If resources are not what is short, something else is, and at least one bundle has to go.
  const Resources shortfall = ShortfallOn(node, shape_.requests);
  if (shortfall.empty()) return bundles.front().cost;
  const std::optional<Proposal> proposal = Propose(bundles, shortfall);
  return proposal ? std::optional(proposal->cost) : std::nullopt;
}

Node* CandidateNodes::FindCheapest(const Task& task,
                                   absl::FunctionRef<std::optional<VictimCost>(Node&)> evaluate) {
  // A node that cannot be cleared for this task may be for the next.
  const bool may_fit_later = DependsOnPeers(session_, task);
  std::optional<Entry> best;
  std::vector<Entry> evaluated;
  int dry_runs = 0;
  while (!heap_.empty() && dry_runs < kMostDryRuns && (!best || heap_.front() < *best)) {
    Entry entry = Pop();
    if (entry.version != versions_[entry.node->index]) continue;
    // Victims on other nodes may have used up a gang's elastic pods since the estimate.
    const std::optional<VictimCost> estimate = Estimate(*entry.node);
    if (!estimate) continue;
    if (entry.cost < *estimate) {
      Push({*estimate, entry.node, entry.version});
    } else if (const std::optional<VictimCost> cost = evaluate(*entry.node)) {
      ++dry_runs;
      entry.cost = *cost;
      if (!best || entry < *best) best = entry;
      evaluated.push_back(entry);
    } else if (may_fit_later) {
      evaluated.push_back(entry);
    }
  }
  for (const Entry& entry : evaluated) Push(entry);
  return best ? best->node : nullptr;
}

void CandidateNodes::Push(const Entry& entry) {
  heap_.push_back(entry);
  std::ranges::push_heap(heap_, kDearer);
}

CandidateNodes::Entry CandidateNodes::Pop() {
  std::ranges::pop_heap(heap_, kDearer);
  const Entry entry = heap_.back();
  heap_.pop_back();
  return entry;
}

}  // namespace basalt
