#include "plugins/dra/shared_claims.h"

#include <map>

#include "plugins/dra/needs.h"

namespace basalt::dra {
namespace {

// Each node by itself, and the nodes of each pool that several reach. Those with free devices come first.
std::vector<NodeSet> PlacesFor(const Cluster& cluster, const Inventory& inventory, const Needs& needs) {
  std::vector<NodeSet> free;
  std::vector<NodeSet> taken;
  std::map<PoolId, NodeSet> by_pool;
  for (const auto& node : cluster.nodes()) {
    if (!node->present) continue;
    const Refusal refusal = needs.Check(*node, Horizon::kSoon);
    if (refusal && !refusal.eviction_helps) continue;
    (refusal ? taken : free).emplace_back().Add(*node);
    for (const auto& [pool, members] : inventory.KeptPoolsOn(node->info)) {
      if (pool->members[members.front()].device->reach.node.empty()) by_pool[pool->id].Add(*node);
    }
  }
  for (auto& [id, nodes] : by_pool) free.push_back(std::move(nodes));
  std::ranges::move(taken, std::back_inserter(free));
  return free;
}

}  // namespace

std::vector<DomainOffer> OfferPlacesForSharedClaims(const Cluster& cluster, const Inventory& inventory,
                                                    const Claims& claims, absl::Span<Task* const> tasks) {
  std::map<ObjectName, std::vector<const Task*>> sharing;
  for (const Task* task : tasks) {
    for (const ResourceClaimUse& use : task->pod.resource_claims) {
      if (!use.entry.empty() && use.template_name.empty())
        sharing[ClaimNameOf(task->pod, use)].push_back(task);
    }
  }
  std::vector<DomainOffer> offers;
  for (auto& [name, own] : sharing) {
    if (own.size() < 2 || claims.Find(name)->allocation) continue;
    const Needs needs(inventory, claims, own.front()->pod);
    if (needs.fault().empty()) offers.push_back({std::move(own), PlacesFor(cluster, inventory, needs)});
  }
  return offers;
}

}  // namespace basalt::dra
