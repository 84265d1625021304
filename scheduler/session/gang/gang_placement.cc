#include "scheduler/session/gang/gang_placement.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "scheduler/session/gang/packing.h"
#include "scheduler/session/nodes/filter_results.h"

namespace basalt {
namespace {

// An attempt that evicts looks at every possible victim in the cluster.
constexpr size_t kMostDomainsCompared = 64;

// Fewer nodes that could take the shape, and then a larger share of the cluster, make it harder.
std::vector<Task*> HardestFirst(const Session& session, std::vector<Task*> tasks) {
  const Cluster& cluster = session.cluster();
  absl::flat_hash_map<const Shape*, std::pair<int, double>> ease;
  for (const Task* task : tasks) {
    const auto [entry, is_new] = ease.try_emplace(&task->shape());
    if (is_new)
      entry->second = {session.CountNodesFor(*task), -task->requests().DominantShare(cluster.capacity())};
  }
  std::ranges::stable_sort(tasks, {}, [&ease](const Task* task) { return ease[&task->shape()]; });
  return tasks;
}

// Whether the node would take the shape if it were empty.
bool CouldTake(const Session& session, const Node& node, const Shape& shape) {
  const Refusal refusal = FilterNode(session.profile().hooks(), shape, node, Horizon::kSoon);
  return !refusal || refusal.eviction_helps;
}

// The same with the filters that look at the whole cluster, unless its gang could change their answer.
bool CouldTake(const Session& session, const Node& node, const Task& task) {
  if (DependsOnPeers(session, task)) return CouldTake(session, node, task.shape());
  const Refusal refusal = session.CheckNode(task, node, Horizon::kSoon);
  return !refusal || refusal.eviction_helps;
}

// In the order of each shape's first task.
std::vector<std::vector<Task*>> GroupByShape(const std::vector<Task*>& tasks) {
  std::vector<std::vector<Task*>> groups;
  absl::flat_hash_map<const Shape*, size_t> index_of;
  for (Task* task : tasks) {
    const auto [index, is_new] = index_of.try_emplace(&task->shape(), groups.size());
    if (is_new) groups.emplace_back();
    groups[index->second].push_back(task);
  }
  return groups;
}

}  // namespace

bool GangPlacement::Place(NodeFinder& finder) {
  std::vector<Domain> domains;
  if (finder.HasCosts()) domains = ListDomains(finder);
  if (!domains.empty()) return PlaceInCheapest(finder, std::move(domains));
  if (PlaceWithin(finder, {})) return true;
  if (finder.HasCosts() || !findings_.any_assigned || findings_.over_quota) return false;
  return std::ranges::any_of(ListDomains(finder),
                             [&](const Domain& domain) { return PlaceWithin(finder, domain); });
}

bool GangPlacement::PlaceInCheapest(NodeFinder& finder, std::vector<Domain> domains) {
  domains.resize(std::min(domains.size(), kMostDomainsCompared));
  domains.insert(domains.begin(), Domain());
  std::optional<Attempt> cheapest;
  for (const Domain& domain : domains) {
    const Transaction trial(session_);
    if (PlaceWithin(finder, domain) && finder.IsCheapestSoFar()) cheapest = kept_;
    if (domain.nodes == nullptr && !findings_.any_assigned) return false;
  }
  if (cheapest) kept_ = *std::move(cheapest);
  return cheapest && Repeat(finder);
}

std::vector<GangPlacement::Domain> GangPlacement::ListDomains(NodeFinder& finder) {
  std::vector<Domain> domains;
  if (unit_.Missing() < 2 || unit_.job().infeasible) return domains;
  offers_.clear();
  for (const DomainSource* source : session_.profile().hooks().domain_sources)
    std::ranges::move(source->OfferDomains(session_.view(), unit_.tasks()), std::back_inserter(offers_));
  for (const DomainOffer& offer : offers_) AddDomains(finder, offer, domains);
  std::ranges::stable_sort(domains, std::greater(), &Domain::free_slots);
  return domains;
}

// Leaves out the domains that are too small even if every task asked for as little as the smallest.
void GangPlacement::AddDomains(NodeFinder& finder, const DomainOffer& offer,
                               std::vector<Domain>& domains) const {
  const auto needed =
      static_cast<int32_t>(unit_.Missing() - (std::ssize(unit_.tasks()) - std::ssize(offer.tasks)));
  if (needed <= 0) return;
  Resources least = offer.tasks.front()->requests();
  Resources total;
  std::vector<const Shape*> shapes;
  for (const Task* task : offer.tasks) {
    least = least.Min(task->requests());
    if (!unit_.HasTasksToSpare()) total += task->requests();
    if (std::ranges::find(shapes, &task->shape()) == shapes.end()) shapes.push_back(&task->shape());
  }
  for (const NodeSet& nodes : offer.domains) {
    int64_t slots = 0;
    int32_t free_slots = 0;
    Resources available;
    for (const uint32_t index : nodes.indices()) {
      const Node& node = *session_.cluster().nodes()[index];
      const Resources on_node = finder.Available(node);
      const int32_t fit = TimesItFits(least, on_node, needed);
      const auto could_take = [&](const Shape* shape) { return CouldTake(session_, node, *shape); };
      if (fit == 0 || std::ranges::none_of(shapes, could_take)) continue;
      slots += fit;
      free_slots += TimesItFits(least, node.Free(Horizon::kSoon), needed - free_slots);
      available += on_node;
    }
    if (slots >= needed && !total.FirstAbove(available)) domains.push_back({offer.tasks, &nodes, free_slots});
  }
}

bool GangPlacement::PlaceWithin(NodeFinder& finder, const Domain& domain) {
  findings_ = {};
  Attempt attempt;
  for (const Task* task : domain.tasks) attempt.within[task] = domain.nodes;
  if (Try(finder, attempt)) return true;

  const std::vector<Task*>& tasks = unit_.tasks();
  const auto like_first = [&tasks](const Task* task) { return task->pod.shape == tasks.front()->pod.shape; };
  if (unit_.job().infeasible || std::ranges::all_of(tasks, like_first)) return false;
  const std::vector<Task*> hardest_first = attempt.order = HardestFirst(session_, tasks);
  if (attempt.order != tasks && Try(finder, attempt)) return true;
  std::ranges::reverse(attempt.order);
  if (unit_.HasTasksToSpare() && Try(finder, attempt)) return true;
  return findings_.any_assigned && findings_.shapes_compete && !findings_.over_quota &&
         TryPacking(finder, domain, hardest_first);
}

bool GangPlacement::TryPacking(NodeFinder& finder, const Domain& domain,
                               const std::vector<Task*>& hardest_first) {
  Attempt attempt{.order = unit_.Needed({hardest_first.rbegin(), hardest_first.rend()})};
  std::ranges::reverse(attempt.order);
  std::vector<std::vector<Task*>> groups = GroupByShape(attempt.order);
  if (groups.size() < 2 || groups.size() > kMostPackedShapes) return false;
  std::vector<PackingItem> items;
  std::vector<bool> stays_within;
  for (const std::vector<Task*>& group : groups) {
    items.push_back({group.front()->requests(), static_cast<int32_t>(group.size())});
    stays_within.push_back(std::ranges::find(domain.tasks, group.front()) != domain.tasks.end());
  }

  std::vector<std::pair<const Node*, PackingBin>> nodes;
  for (const auto& node : session_.cluster().nodes()) {
    const bool outside = domain.nodes != nullptr && !domain.nodes->Contains(*node);
    if (!node->present || (outside && domain.tasks.size() == unit_.tasks().size())) continue;
    PackingBin bin{finder.Available(*node)};
    for (size_t item = 0; item < items.size(); ++item) {
      if ((outside && stays_within[item]) || items[item].requests.FirstAbove(bin.free)) continue;
      if (CouldTake(session_, *node, *groups[item].front())) bin.takes |= 1U << item;
    }
    if (bin.takes != 0) nodes.emplace_back(node.get(), std::move(bin));
  }
  // The nodes for the hardest shapes come first, since the search is quickest to revise its last choices.
  std::ranges::sort(nodes, {}, [](const auto& entry) {
    return std::pair(std::countr_zero(entry.second.takes), entry.first->name());
  });
  const auto bins = std::views::values(nodes);
  const std::optional<Packing> packing = Pack(items, {bins.begin(), bins.end()});
  if (!packing) return false;

  std::vector<size_t> next(items.size());
  for (size_t bin = 0; bin < packing->size(); ++bin) {
    NodeSet& single = *single_nodes_.emplace_back(std::make_unique<NodeSet>());
    single.Add(*nodes[bin].first);
    for (size_t item = 0; item < items.size(); ++item) {
      for (int32_t i = 0; i < (*packing)[bin][item]; ++i)
        attempt.within[groups[item][next[item]++]] = &single;
    }
  }
  return Try(finder, attempt);
}

bool GangPlacement::Try(NodeFinder& finder, const Attempt& attempt) {
  Transaction transaction(session_);
  finder.Begin(unit_, attempt.order.empty() ? unit_.tasks() : attempt.order);
  const bool complete = Fill(finder, attempt);
  if (!finder.Finish(complete)) {
    findings_.shapes_compete &= !complete;
    return false;
  }
  transaction.Commit();
  if (&attempt != &kept_) kept_ = attempt;
  return true;
}

bool GangPlacement::Fill(NodeFinder& finder, const Attempt& attempt) {
  Progress progress{.needs_every_task = !unit_.HasTasksToSpare()};
  std::vector<Task*> later =
      FillOnce(finder, attempt, attempt.order.empty() ? unit_.tasks() : attempt.order, progress);
  // A task with an affinity to another fits only after that one.
  for (int32_t before = 0; !later.empty() && std::exchange(before, progress.assigned) < progress.assigned;)
    later = FillOnce(finder, attempt, later, progress);
  findings_.any_assigned |= progress.assigned > 0;
  return unit_.Missing(progress.assigned) == 0;
}

std::vector<Task*> GangPlacement::FillOnce(NodeFinder& finder, const Attempt& attempt,
                                           const std::vector<Task*>& tasks, Progress& progress) {
  auto& [needs_every_task, assigned, only_shape] = progress;
  Refusals refusals;
  std::vector<Task*> later;
  for (size_t i = 0; i < tasks.size() && unit_.Missing(assigned) > 0; ++i) {
    Task& task = *tasks[i];
    if (std::cmp_less(tasks.size() - i + later.size(), unit_.Missing(assigned))) return {};
    if (!unit_.Needs(task)) continue;
    const bool known = refusals.Cover(session_, task);
    const AssignResult how =
        known ? AssignResult::kRefusedInContext : finder.Assign(task, attempt.NodesFor(task));
    const bool alone_so_far = assigned == 0 || only_shape == &task.shape();
    if (how == AssignResult::kAssigned) {
      only_shape = alone_so_far ? &task.shape() : nullptr;
      ++assigned;
      continue;
    }
    if (!known) refusals.Add(task, how);
    findings_.over_quota |= how == AssignResult::kOverQuota;
    if (how == AssignResult::kRefusedInContext && DependsOnPeers(session_, task)) {
      later.push_back(&task);
    } else if (needs_every_task && alone_so_far) {
      findings_.shapes_compete = false;
    }
  }
  return later;
}

}  // namespace basalt
