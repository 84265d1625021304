#include <algorithm>

#include "plugins/topology/arrangements.h"

namespace basalt::topology {
namespace {

class CheapestArrangement final : public Arrangement {
 public:
  CheapestArrangement(std::unique_ptr<GangDemand> demand, NodeFinder& finder)
      : demand_(std::move(demand)), tree_(demand_->tree()), finder_(finder), regions_(ListRegions()) {}

  const std::vector<Task*>& order() const override { return demand_->order(); }

  bool Next() override {
    if (next_region_ == regions_.size()) return false;
    region_ = regions_[next_region_++];
    batch_ = part_ = 0;
    tasks_left_ = 0;
    return true;
  }

  std::optional<const NodeSet*> NodesForNext() override {
    if (tasks_left_ == 0) current_ = ChooseForNextPart();
    --tasks_left_;
    if (current_ == kNoDomain) return std::nullopt;
    return current_ == kRoot ? nullptr : &tree_[current_].nodes;
  }

  void OnRefused() override {}

  Shortage Conclude() override { return demand_->Conclude(/*tried=*/!regions_.empty()); }

 private:
  // It holds while the domain has as many slots free, since evicting a gang elsewhere can free some.
  struct KnownQuote {
    int32_t free = -1;
    std::optional<NodeFinder::Quote> quote;
  };

  // Nothing is lost by draining, so a soft job then gets the lowest tier that has room, from its own on.
  std::vector<DomainId> ListRegions() const {
    const std::optional<NetworkTopology>& topology = demand_->job().spec().topology;
    const bool drains_for_wish =
        !finder_.Evicts() && topology && demand_->limit() == kAnyTier && demand_->anchor() == kNoDomain;
    for (const int32_t tier : drains_for_wish ? tree_.tiers() : std::vector<int32_t>()) {
      if (tier < TierOf(tree_, *topology).value_or(0)) continue;
      std::vector<DomainId> regions = tree_.WidestIn(kRoot, tier);
      demand_->KeepSufficient(regions, demand_->HardLimits());
      if (!regions.empty()) return regions;
    }
    std::vector<DomainId> regions = demand_->Scopes();
    demand_->KeepSufficient(regions, demand_->HardLimits());
    return regions;
  }

  DomainId ChooseForNextPart() {
    if (part_ == demand_->batches()[batch_].parts.size()) {
      ++batch_;
      part_ = 0;
    }
    const Batch& batch = demand_->batches()[batch_];
    if (part_ == 0) quotes_.clear();
    const Part& part = batch.parts[part_++];
    tasks_left_ = batch.part_size();
    if (batch.kind == Batch::Kind::kHelpers) return tree_.WidestAround(region_, demand_->limit());
    if (batch.kind == Batch::Kind::kFollowers) return demand_->ScopeOfFollowers(batch, region_);
    return batch.limit >= tree_[region_].tier ? region_ : CheapestFor(part, batch.limit);
  }

  DomainId CheapestFor(const Part& part, int32_t limit) {
    const Capacity obtainable = demand_->CapacityIn(region_, part.shape);
    DomainId cheapest = kNoDomain;
    std::optional<NodeFinder::Quote> lowest;
    for (const DomainId id : tree_.WidestIn(region_, limit)) {
      if (obtainable[id] < std::ssize(part.tasks)) continue;
      KnownQuote& known = quotes_[id];
      if (const int32_t free = demand_->FreeSlotsOf(part.shape)[id].free;
          std::exchange(known.free, free) != free)
        known.quote = finder_.QuoteFor(part.tasks, tree_[id].nodes);
      if (!known.quote || (lowest && *lowest <= *known.quote)) continue;
      lowest = known.quote;
      cheapest = id;
    }
    quotes_.erase(cheapest);
    return cheapest;
  }

  const std::unique_ptr<GangDemand> demand_;
  const Tree& tree_;
  NodeFinder& finder_;
  const std::vector<DomainId> regions_;
  size_t next_region_ = 0;

  // Of the attempt that is under way.
  DomainId region_ = kNoDomain;
  size_t batch_ = 0;
  size_t part_ = 0;  // The next of that batch.
  int32_t tasks_left_ = 0;
  DomainId current_ = kNoDomain;
  absl::flat_hash_map<DomainId, KnownQuote> quotes_;  // For a sub-group of that batch.
};

}  // namespace

std::unique_ptr<Arrangement> ArrangeByCost(std::unique_ptr<GangDemand> demand, NodeFinder& finder) {
  return std::make_unique<CheapestArrangement>(std::move(demand), finder);
}

}  // namespace basalt::topology
