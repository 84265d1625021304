#include "actions/victims/sites.h"

#include <algorithm>

#include "actions/gang_fill.h"
#include "actions/victims/lots.h"

namespace basalt {
namespace {

// Estimates are exact unless predicates or plugins have a say, so more than one is rarely needed.
constexpr int kMostClearings = 32;

constexpr auto kDearer = [](const auto& a, const auto& b) { return b < a; };

}  // namespace

Resources LackOn(const Node& node, const Resources& requests) {
  Resources lack;
  requests.ForEach([&](const ResourceName& resource, Amount amount) {
    lack.Set(resource, std::max<Amount>(0, SaturatingAdd(amount, -node.Free(resource, Horizon::kSoon))));
  });
  return lack;
}

bool Sites::Site::operator<(const Site& other) const {
  if (price < other.price || other.price < price) return price < other.price;
  return node->name() < other.node->name();
}

Sites::Sites(const Session& session, const VictimPool& pool, const Shape& shape)
    : session_(session), pool_(pool), shape_(shape), editions_(session.cluster().nodes().size()) {
  for (const auto& node : session.cluster().nodes()) Reconsider(*node);
}

void Sites::Reconsider(Node& node) {
  const uint32_t edition = ++editions_[node.index];
  if (const std::optional<Price> price = Estimate(node)) Push({*price, &node, edition});
}

std::optional<Price> Sites::Estimate(const Node& node) const {
  if (!node.present || pool_.On(node).empty()) return std::nullopt;
  const std::vector<Lot> lots = ListLots(session_.rules(), pool_.On(node));
  if (lots.empty()) return std::nullopt;
  // If resources are not what is short, something else is, and at least one lot has to go.
  const Resources lack = LackOn(node, shape_.requests);
  if (lack.empty()) return lots.front().price;
  const std::optional<Proposal> proposal = Propose(lots, lack);
  return proposal ? std::optional(proposal->price) : std::nullopt;
}

Node* Sites::FindCheapest(const Task& task, absl::FunctionRef<std::optional<Price>(Node&)> evaluate) {
  // A node that cannot be cleared for this task may be for the next.
  const bool may_fit_later = DependsOnPeers(task);
  std::optional<Site> best;
  std::vector<Site> evaluated;
  int clearings = 0;
  while (!heap_.empty() && clearings < kMostClearings && (!best || heap_.front() < *best)) {
    Site site = Pop();
    if (site.edition != editions_[site.node->index]) continue;
    // Victims on other nodes may have used up a gang's surplus since the estimate.
    const std::optional<Price> estimate = Estimate(*site.node);
    if (!estimate) continue;
    if (site.price < *estimate) {
      Push({*estimate, site.node, site.edition});
    } else if (const std::optional<Price> price = evaluate(*site.node)) {
      ++clearings;
      site.price = *price;
      if (!best || site < *best) best = site;
      evaluated.push_back(site);
    } else if (may_fit_later) {
      evaluated.push_back(site);
    }
  }
  for (const Site& site : evaluated) Push(site);
  return best ? best->node : nullptr;
}

void Sites::Push(const Site& site) {
  heap_.push_back(site);
  std::ranges::push_heap(heap_, kDearer);
}

Sites::Site Sites::Pop() {
  std::ranges::pop_heap(heap_, kDearer);
  const Site site = heap_.back();
  heap_.pop_back();
  return site;
}

}  // namespace basalt
