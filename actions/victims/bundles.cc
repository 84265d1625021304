#include "actions/victims/bundles.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/container/flat_hash_map.h"

namespace basalt {
namespace {

using Order = std::vector<const Bundle*>;

// What is chosen so far. A job's whole counts only for what its chosen singles do not free.
class VictimSet {
 public:
  bool Covers(const Resources& shortfall) const { return !shortfall.FirstAbove(freed_); }

  void AddIfUseful(const Bundle& bundle, const Resources& shortfall) {
    JobPart& part = parts_[bundle.victim_job];
    if (part.whole || (!bundle.whole() && !CanSpare(bundle, part))) return;
    Resources frees = bundle.whole() ? bundle.frees - part.freed : bundle.frees;
    if (!Relieves(frees, shortfall.Excess(freed_))) return;
    part.whole = bundle.whole();
    part.singles += bundle.whole() ? 0 : bundle.tasks;
    part.freed += frees;
    freed_ += frees;
    items_.push_back({&bundle, std::move(frees)});
  }

  // Puts back what the rest makes needless, the dearest first.
  Proposal Reprieve(const Resources& shortfall) && {
    // Bundles lie in the order of their costs.
    std::ranges::sort(items_, std::greater(), &Item::bundle);
    Proposal proposal;
    for (const auto& [bundle, frees] : items_) {
      bool& whole = parts_[bundle->victim_job].whole;
      if (whole && !bundle->whole()) continue;
      if (!shortfall.FirstAbove(freed_ - frees)) {
        freed_ -= frees;
        whole = false;
        continue;
      }
      proposal.bundles.push_back(bundle);
      proposal.cost += bundle->cost;
    }
    std::ranges::reverse(proposal.bundles);
    return proposal;
  }

 private:
  struct Item {
    const Bundle* bundle;
    Resources frees;
  };
  struct JobPart {
    bool whole = false;
    int32_t singles = 0;
    Resources freed;
  };

  static bool CanSpare(const Bundle& bundle, const JobPart& part) {
    return !bundle.single->only_if_elastic ||
           bundle.victim_job->job().Surplus() >= part.singles + bundle.tasks;
  }

  std::vector<Item> items_;
  absl::flat_hash_map<const VictimJob*, JobPart> parts_;
  Resources freed_;
};

std::optional<Proposal> TakeInOrder(const Order& order, const Resources& shortfall) {
  VictimSet set;
  for (const Bundle* bundle : order) {
    set.AddIfUseful(*bundle, shortfall);
    if (set.Covers(shortfall)) return std::move(set).Reprieve(shortfall);
  }
  return std::nullopt;
}

// Within each rank, the least harm for each part of the lack that it covers.
Order ByValue(Order order, const Resources& shortfall) {
  using Key = std::tuple<decltype(VictimCost().rank()), double, double, const Bundle*>;
  std::vector<Key> keys;
  for (const Bundle* bundle : order) {
    // Whole millionths, so that the order of the resources cannot matter.
    double freed = 1;
    shortfall.ForEach([&](const ResourceName& resource, Amount amount) {
      freed += std::round(1e6 * static_cast<double>(std::min(bundle->frees[resource], amount)) /
                          static_cast<double>(amount));
    });
    keys.emplace_back(bundle->cost.rank(), bundle->cost.loss / freed, bundle->cost.victims / freed, bundle);
  }
  std::ranges::sort(keys);
  std::ranges::transform(keys, order.begin(), [](const Key& key) { return std::get<const Bundle*>(key); });
  return order;
}

void SortByCost(const Framework& rules, std::vector<Bundle>& bundles) {
  std::ranges::sort(bundles, [&rules](const Bundle& a, const Bundle& b) {
    if (a.cost < b.cost || b.cost < a.cost) return a.cost < b.cost;
    if (a.victim_job != b.victim_job) return a.victim_job->job().key < b.victim_job->job().key;
    if (a.whole() || b.whole()) return !a.whole();
    return rules.Before(*b.single->task, *a.single->task);
  });
}

// Where pods may go one by one, each of a job's looks elastic, but only the cheapest few are. Returns whether
// it raised a cost.
bool MarkBeyondSurplus(std::vector<Bundle>& bundles) {
  absl::flat_hash_map<const VictimJob*, int32_t> singles;
  bool marked = false;
  for (Bundle& bundle : bundles) {
    if (bundle.whole() || bundle.single->only_if_elastic || bundle.cost.breaks_gang ||
        bundle.cost.victims == 0)
      continue;
    if ((singles[bundle.victim_job] += bundle.tasks) > bundle.victim_job->job().Surplus())
      marked = bundle.cost.breaks_gang = true;
  }
  return marked;
}

}  // namespace

bool Relieves(const Resources& freed, const Resources& shortfall) {
  return shortfall
      .FindFirst([&](const ResourceName& resource, Amount /*amount*/) { return freed[resource] > 0; })
      .has_value();
}

std::vector<Bundle> ListBundles(const Framework& rules, absl::Span<const Candidate* const> candidates) {
  std::vector<Bundle> bundles;
  absl::flat_hash_map<const SubGroup*, size_t> listed_at;
  size_t whole = 0;  // Where the whole of the job at hand is, once it is listed.
  for (const Candidate* candidate : candidates) {
    const Task& task = *candidate->task;
    const VictimJob* victim_job = candidate->victim_job;
    if (!task.assigned()) continue;
    const int32_t allowed = rules.DisruptionsAllowed(task);
    if (victim_job->may_go_whole()) {
      if (bundles.empty() || bundles.back().victim_job != victim_job) {
        whole = bundles.size();
        bundles.push_back({.victim_job = victim_job, .cost = victim_job->WholeCost()});
        bundles[whole].cost.breaks_gang = bundles[whole].cost.victims > 0;
      }
      bundles[whole].frees += task.charged();
      // An estimate: a budget that covers one of a job's pods mostly covers all.
      VictimCost& cost = bundles[whole].cost;
      cost.violations = std::max(cost.violations, cost.victims - allowed);
    }
    // Earlier victims may have used up the job's elastic pods since the candidate was costed.
    const bool elastic = task.job->CanSpare(task);
    if (candidate->only_if_elastic && !elastic) continue;
    VictimCost cost = candidate->cost;
    cost.breaks_gang |= !elastic && !task.assumed();
    cost.violations = allowed == 0 ? 1 : 0;
    if (task.sub_group == nullptr || !task.sub_group->goes_whole()) {
      bundles.push_back(
          {.victim_job = victim_job, .single = candidate, .cost = cost, .frees = task.charged()});
      continue;
    }
    const auto [index, is_new] = listed_at.try_emplace(task.sub_group, bundles.size());
    if (is_new) {
      cost += victim_job->CostOfPeers(task);
      bundles.push_back({victim_job, candidate, cost, task.sub_group->assigned});
    }
    bundles[index->second].frees += task.charged();
  }
  SortByCost(rules, bundles);
  if (MarkBeyondSurplus(bundles)) SortByCost(rules, bundles);
  return bundles;
}

std::optional<Proposal> Propose(const std::vector<Bundle>& bundles, const Resources& shortfall) {
  if (shortfall.empty()) return Proposal{};
  Order order;
  for (const Bundle& bundle : bundles) {
    if (Relieves(bundle.frees, shortfall)) order.push_back(&bundle);
  }
  if (!order.empty() && !shortfall.FirstAbove(order.front()->frees)) {
    return Proposal{{order.front()}, order.front()->cost};
  }
  std::optional<Proposal> by_cost = TakeInOrder(order, shortfall);
  const Order value_order = ByValue(order, shortfall);
  if (value_order == order) return by_cost;
  std::optional<Proposal> by_value = TakeInOrder(value_order, shortfall);
  return by_value && (!by_cost || by_value->cost < by_cost->cost) ? by_value : by_cost;
}

}  // namespace basalt
