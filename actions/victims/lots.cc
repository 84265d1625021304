#include "actions/victims/lots.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/container/flat_hash_map.h"

namespace basalt {
namespace {

using Order = std::vector<const Lot*>;

// What is chosen so far. A job's whole counts only for what its chosen singles do not free.
class Basket {
 public:
  bool Covers(const Resources& lack) const { return !lack.FirstAbove(freed_); }

  void AddIfUseful(const Lot& lot, const Resources& lack) {
    Portion& portion = portions_[lot.rival];
    if (portion.whole || (!lot.whole() && !CanSpare(*lot.single, portion))) return;
    Resources frees = lot.whole() ? lot.frees - portion.freed : lot.frees;
    if (!Relieves(frees, lack.Excess(freed_))) return;
    portion.whole = lot.whole();
    portion.singles += lot.whole() ? 0 : 1;
    portion.freed += frees;
    freed_ += frees;
    items_.push_back({&lot, std::move(frees)});
  }

  // Puts back what the rest makes needless, the dearest first.
  Proposal Reprieve(const Resources& lack) && {
    // Lots lie in the order of their prices.
    std::ranges::sort(items_, std::greater(), &Item::lot);
    Proposal proposal;
    for (const auto& [lot, frees] : items_) {
      bool& whole = portions_[lot->rival].whole;
      if (whole && !lot->whole()) continue;
      if (!lack.FirstAbove(freed_ - frees)) {
        freed_ -= frees;
        whole = false;
        continue;
      }
      proposal.lots.push_back(lot);
      proposal.price += lot->price;
    }
    std::ranges::reverse(proposal.lots);
    return proposal;
  }

 private:
  struct Item {
    const Lot* lot;
    Resources frees;
  };
  struct Portion {
    bool whole = false;
    int32_t singles = 0;
    Resources freed;
  };

  static bool CanSpare(const Candidate& candidate, const Portion& portion) {
    const Job& job = candidate.rival->job();
    if (!candidate.only_as_surplus) return true;
    return !job.spec().no_surplus && job.members() - portion.singles > job.min_member();
  }

  std::vector<Item> items_;
  absl::flat_hash_map<const Rival*, Portion> portions_;
  Resources freed_;
};

std::optional<Proposal> TakeInOrder(const Order& order, const Resources& lack) {
  Basket basket;
  for (const Lot* lot : order) {
    basket.AddIfUseful(*lot, lack);
    if (basket.Covers(lack)) return std::move(basket).Reprieve(lack);
  }
  return std::nullopt;
}

// Within each priority, the least harm for each part of the lack that it covers.
Order ByValue(Order order, const Resources& lack) {
  using Key = std::tuple<int32_t, int32_t, double, double, const Lot*>;
  std::vector<Key> keys;
  for (const Lot* lot : order) {
    // Whole millionths, so that the order of the resources cannot matter.
    double relief = 1;
    lack.ForEach([&](const ResourceName& resource, Amount amount) {
      relief += std::round(1e6 * static_cast<double>(std::min(lot->frees[resource], amount)) /
                           static_cast<double>(amount));
    });
    keys.emplace_back(lot->price.priority, lot->price.pod_priority, lot->price.cost / relief,
                      lot->price.victims / relief, lot);
  }
  std::ranges::sort(keys);
  std::ranges::transform(keys, order.begin(), [](const Key& key) { return std::get<const Lot*>(key); });
  return order;
}

}  // namespace

bool Relieves(const Resources& freed, const Resources& lack) {
  return lack.FindFirst([&](const ResourceName& resource, Amount /*amount*/) { return freed[resource] > 0; })
      .has_value();
}

std::vector<Lot> ListLots(const Rules& rules, absl::Span<const Candidate* const> candidates) {
  std::vector<Lot> lots;
  size_t whole = 0;  // Where the whole of the job at hand is, once it is listed.
  for (const Candidate* candidate : candidates) {
    const Task& task = *candidate->task;
    const Rival* rival = candidate->rival;
    if (!task.seated()) continue;
    if (rival->may_go_whole()) {
      if (lots.empty() || lots.back().rival != rival) {
        whole = lots.size();
        lots.push_back({.rival = rival, .price = rival->WholePrice()});
      }
      lots[whole].frees += task.requests();
    }
    if (!candidate->only_as_surplus || task.job->CanSpare(task)) {
      lots.push_back({rival, candidate, candidate->price, task.requests()});
    }
  }
  std::ranges::sort(lots, [&rules](const Lot& a, const Lot& b) {
    if (a.price < b.price || b.price < a.price) return a.price < b.price;
    if (a.rival != b.rival) return a.rival->job().key < b.rival->job().key;
    if (a.whole() || b.whole()) return !a.whole();
    return rules.Before(*b.single->task, *a.single->task);
  });
  return lots;
}

std::optional<Proposal> Propose(const std::vector<Lot>& lots, const Resources& lack) {
  if (lack.empty()) return Proposal{};
  Order order;
  for (const Lot& lot : lots) {
    if (Relieves(lot.frees, lack)) order.push_back(&lot);
  }
  if (!order.empty() && !lack.FirstAbove(order.front()->frees)) {
    return Proposal{{order.front()}, order.front()->price};
  }
  std::optional<Proposal> by_price = TakeInOrder(order, lack);
  const Order value_order = ByValue(order, lack);
  if (value_order == order) return by_price;
  std::optional<Proposal> by_value = TakeInOrder(value_order, lack);
  return by_value && (!by_price || by_value->price < by_price->price) ? by_value : by_price;
}

}  // namespace basalt
