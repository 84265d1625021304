#include "scheduler/session/gang/domains.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "scheduler/session/gang/packing.h"
#include "scheduler/session/nodes/filter_results.h"

namespace basalt {
namespace {

// The totals are judged as if every task asked for as little as the smallest.
DomainChoices Measure(const Session& session, const GangUnit& unit, NodeFinder& finder,
                      const DomainOffer& offer) {
  DomainChoices domains;
  const auto needed =
      static_cast<int32_t>(unit.Missing() - (std::ssize(unit.tasks()) - std::ssize(offer.tasks)));
  if (needed <= 0 || offer.tasks.size() < 2) return domains;
  Resources least = offer.tasks.front()->requests();
  Resources total;
  std::vector<const Shape*> shapes;
  for (const Task* task : offer.tasks) {
    least = least.Min(task->requests());
    if (!unit.HasTasksToSpare()) total += task->requests();
    if (std::ranges::find(shapes, &task->shape()) == shapes.end()) shapes.push_back(&task->shape());
  }
  for (const NodeSet& nodes : offer.domains) {
    int64_t slots = 0;
    int32_t free_slots = 0;
    Resources available;
    for (const uint32_t index : nodes.indices()) {
      const Node& node = *session.cluster().nodes()[index];
      const Resources on_node = finder.Available(node);
      const int32_t fit = TimesItFits(least, on_node, needed);
      const auto could_take = [&](const Shape* shape) { return CouldTake(session, node, *shape); };
      if (fit == 0 || std::ranges::none_of(shapes, could_take)) continue;
      slots += fit;
      free_slots += TimesItFits(least, node.Free(Horizon::kSoon), needed - free_slots);
      available += on_node;
    }
    if (slots > 0)
      domains.push_back({offer.tasks, &nodes, free_slots, slots >= needed && !total.FirstAbove(available)});
  }
  std::ranges::stable_sort(domains, std::greater(), &Domain::free_slots);
  return domains;
}

}  // namespace

OfferedDomains::OfferedDomains(const Session& session, const GangUnit& unit, NodeFinder& finder) {
  if (unit.Missing() < 2 || unit.job().infeasible) return;
  for (const DomainSource* source : session.profile().hooks().domain_sources)
    std::ranges::move(source->OfferDomains(session.view(), unit.tasks()), std::back_inserter(offers_));
  std::vector<absl::flat_hash_set<const Task*>> tasks_in;  // Of each combination.
  for (const DomainOffer& offer : offers_) {
    DomainChoices choices = Measure(session, unit, finder, offer);
    if (choices.empty()) continue;
    auto disjoint = std::ranges::find_if(tasks_in, [&offer](const auto& tasks) {
      return std::ranges::none_of(offer.tasks, [&tasks](const Task* task) { return tasks.contains(task); });
    });
    if (disjoint == tasks_in.end()) disjoint = tasks_in.emplace(disjoint);
    disjoint->insert(offer.tasks.begin(), offer.tasks.end());
    combinations_.resize(tasks_in.size());
    combinations_[disjoint - tasks_in.begin()].push_back(std::move(choices));
  }
}

bool CouldTake(const Session& session, const Node& node, const Shape& shape) {
  const Refusal refusal = FilterNode(session.profile().hooks(), shape, node, Horizon::kSoon);
  return !refusal || refusal.eviction_helps;
}

}  // namespace basalt
