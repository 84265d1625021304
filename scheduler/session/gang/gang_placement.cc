#include "scheduler/session/gang/gang_placement.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "scheduler/session/gang/packing.h"

namespace basalt {
namespace {

// Of one combination. Attempts in free resources are cheap, so they get one more for each domain.
constexpr int kMostDomainAttempts = 64;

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

// Also by the filters that look at the whole cluster, unless its gang could change their answer.
bool CouldTakeTask(const Session& session, const Node& node, const Task& task) {
  if (DependsOnPeers(session, task)) return CouldTake(session, node, task.shape());
  const Refusal refusal = session.CheckNode(task, node, Horizon::kSoon);
  return !refusal || refusal.eviction_helps;
}

// Tasks that the packing need not tell apart.
struct TaskClass {
  const NodeSet* within = nullptr;
  std::vector<Task*> tasks;
};

std::vector<std::pair<const Node*, PackingBin>> ListBins(const Session& session, NodeFinder& finder,
                                                         const std::vector<TaskClass>& classes) {
  std::vector<std::pair<const Node*, PackingBin>> bins;
  for (const auto& node : session.cluster().nodes()) {
    const auto is_within = [&node](const TaskClass& each) {
      return each.within == nullptr || each.within->Contains(*node);
    };
    if (!node->present || std::ranges::none_of(classes, is_within)) continue;
    PackingBin bin{finder.Available(*node)};
    for (size_t item = 0; item < classes.size(); ++item) {
      const Task& task = *classes[item].tasks.front();
      if (is_within(classes[item]) && !task.requests().FirstAbove(bin.free) &&
          CouldTakeTask(session, *node, task))
        bin.takes |= 1U << item;
    }
    if (bin.takes != 0) bins.emplace_back(node.get(), std::move(bin));
  }
  // The nodes for the hardest shapes come first, since the search is quickest to revise its last choices.
  std::ranges::sort(bins, {}, [](const auto& entry) {
    return std::pair(std::countr_zero(entry.second.takes), entry.first->name());
  });
  return bins;
}

}  // namespace

bool GangPlacement::Reorder(const NodeFinder& finder) {
  for (const DomainSource* source : session_.profile().hooks().domain_sources) {
    if (finder.HasCosts()) source->Reorder(session_, unit_.tasks());
  }
  return true;
}

bool GangPlacement::MakeAttempts(NodeFinder& finder) {
  for (const DomainSource* source : session_.profile().hooks().domain_sources) {
    const std::unique_ptr<Arrangement> arrangement = source->Arrange(session_, unit_, finder);
    if (!arrangement) continue;
    if (FollowArrangement(finder, *arrangement)) return true;
    if (findings_.over_quota) return false;
    shortage_ = arrangement->Conclude();
    if (shortage_.is_final) return false;
    break;
  }

  if (finder.HasCosts()) offered_.emplace(session_, unit_, finder);
  if (!offered_ || offered_->combinations().empty()) {
    if (PlaceWithin(finder, {})) return true;
  } else {
    Consider(finder, {});
  }
  if (!findings_.any_assigned || findings_.over_quota) return false;
  if (!offered_) offered_.emplace(session_, unit_, finder);
  for (const std::vector<DomainChoices>& combination : offered_->combinations()) {
    if (TryCombination(finder, combination) && !finder.HasCosts()) return true;
  }
  return RepeatCheapest(finder);
}

bool GangPlacement::RepeatCheapest(NodeFinder& finder) {
  if (!cheapest_) return false;
  kept_ = *cheapest_;
  return Try(finder, kept_);
}

bool GangPlacement::FollowArrangement(NodeFinder& finder, Arrangement& arrangement) {
  while (!findings_.over_quota && arrangement.Next()) {
    Transaction transaction(session_);
    if (!TryArranged(finder, arrangement)) continue;
    if (!finder.HasCosts()) {
      transaction.Commit();
      return true;
    }
    if (finder.IsCheapestSoFar()) cheapest_ = kept_;
  }
  return RepeatCheapest(finder);
}

// On failure some moves stay.
bool GangPlacement::TryArranged(NodeFinder& finder, Arrangement& arrangement) {
  Attempt attempt{.order = arrangement.order()};
  attempt.within.reserve(attempt.order.size());
  finder.Begin(unit_, attempt.order);
  int32_t assigned = 0;
  for (Task* task : attempt.order) {
    const std::optional<const NodeSet*> within = arrangement.NodesForNext();
    if (!within) break;
    attempt.within[task] = *within;
    const AssignResult how = finder.Assign(*task, *within);
    if (how != AssignResult::kAssigned) {
      findings_.over_quota = how == AssignResult::kOverQuota;
      arrangement.OnRefused();
      break;
    }
    ++assigned;
  }
  if (!finder.Finish(assigned == std::ssize(attempt.order) && unit_.Missing(assigned) == 0)) return false;
  kept_ = std::move(attempt);
  return true;
}

const NodeSet* GangPlacement::BestDomainOf(const Task& task) const {
  if (shortage_.best != nullptr) return shortage_.best;
  if (!offered_ || offered_->combinations().empty()) return nullptr;
  for (const DomainChoices& offer : offered_->combinations().front()) {
    if (std::ranges::count(offer.front().tasks, &task) > 0) return offer.front().nodes;
  }
  return nullptr;
}

// Counts through the offers' domains like an odometer, and moves on the offer whose task was refused.
bool GangPlacement::TryCombination(NodeFinder& finder, std::vector<DomainChoices> offers) {
  int attempts = kMostDomainAttempts;
  for (size_t i = 0; i < offers.size(); ++i) {
    std::erase_if(offers[i], [](const Domain& domain) { return !domain.suffices; });
    if (offers[i].empty()) return false;
    // The offers are likely to want the same domains, so each begins with another.
    std::ranges::rotate(offers[i], offers[i].begin() + static_cast<ptrdiff_t>(i % offers[i].size()));
    if (!finder.HasCosts()) attempts += static_cast<int>(offers[i].size());
  }
  std::vector<size_t> chosen(offers.size());
  while (attempts-- > 0) {
    Domains domains;
    for (size_t i = 0; i < offers.size(); ++i) domains.push_back(offers[i][chosen[i]]);
    if (Consider(finder, domains)) {
      if (finder.HasCosts()) TryOtherDomains(finder, offers, std::move(domains), attempts);
      return true;
    }
    const auto has_refused = [this](const Domain& domain) {
      return std::ranges::count(domain.tasks, findings_.first_refused) > 0;
    };
    size_t next =
        std::min<size_t>(std::ranges::find_if(domains, has_refused) - domains.begin(), offers.size() - 1);
    while (++chosen[next] == offers[next].size()) {
      chosen[next] = 0;
      if (next-- == 0) return false;
    }
  }
  return false;
}

// For one offer after the other, with the best domains so far for the rest.
void GangPlacement::TryOtherDomains(NodeFinder& finder, const std::vector<DomainChoices>& offers,
                                    Domains domains, int attempts) {
  for (size_t i = 0; i < offers.size(); ++i) {
    Domains trial = domains;
    const NodeSet* tried = domains[i].nodes;
    for (const Domain& other : offers[i]) {
      if (other.nodes == tried || attempts-- <= 0) continue;
      trial[i] = other;
      if (Consider(finder, trial) && was_cheapest_) domains[i] = other;
    }
  }
}

bool GangPlacement::Consider(NodeFinder& finder, const Domains& domains) {
  if (!finder.HasCosts()) return PlaceWithin(finder, domains);
  const Transaction trial(session_);
  if (!PlaceWithin(finder, domains)) return false;
  was_cheapest_ = finder.IsCheapestSoFar();
  if (was_cheapest_) cheapest_ = kept_;
  return true;
}

bool GangPlacement::PlaceWithin(NodeFinder& finder, const Domains& domains) {
  findings_ = {};
  const std::vector<Task*>& tasks = unit_.tasks();
  Attempt attempt;
  absl::flat_hash_map<const Task*, size_t> turn_of;
  for (size_t i = 0; i < domains.size(); ++i) {
    for (const Task* task : domains[i].tasks) {
      attempt.within[task] = domains[i].nodes;
      turn_of[task] = domains.size() - i;
    }
  }
  // Domain by domain, and last the tasks that may go anywhere, which would otherwise take the domains' nodes.
  const auto try_order = [&](std::vector<Task*> order) {
    std::ranges::stable_sort(order, std::greater(), [&turn_of](const Task* task) { return turn_of[task]; });
    attempt.order = std::move(order);
    return Try(finder, attempt);
  };
  if (domains.empty() ? Try(finder, attempt) : try_order(tasks)) return true;

  const auto like_first = [&](const Task* task) {
    return task->pod.shape == tasks.front()->pod.shape &&
           attempt.NodesFor(*task) == attempt.NodesFor(*tasks.front());
  };
  if (unit_.job().infeasible || std::ranges::all_of(tasks, like_first)) return false;
  const std::vector<Task*> hardest_first = HardestFirst(session_, tasks);
  if (hardest_first != tasks && try_order(hardest_first)) return true;
  if (unit_.HasTasksToSpare() && try_order({hardest_first.rbegin(), hardest_first.rend()})) return true;
  attempt.order = hardest_first;
  return findings_.any_assigned && findings_.shapes_compete && !findings_.over_quota &&
         TryPacking(finder, attempt);
}

bool GangPlacement::TryPacking(NodeFinder& finder, const Attempt& hardest_first) {
  Attempt attempt{.order = unit_.Needed({hardest_first.order.rbegin(), hardest_first.order.rend()})};
  std::ranges::reverse(attempt.order);
  std::vector<TaskClass> classes;
  std::vector<PackingItem> items;
  absl::flat_hash_map<std::pair<const Shape*, const NodeSet*>, size_t> class_of;
  for (Task* task : attempt.order) {
    const auto [index, is_new] =
        class_of.try_emplace({&task->shape(), hardest_first.NodesFor(*task)}, classes.size());
    if (is_new) {
      classes.push_back({index->first.second});
      items.push_back({task->requests()});
    }
    classes[index->second].tasks.push_back(task);
    ++items[index->second].count;
  }
  if (classes.size() < 2 || classes.size() > kMostPackedShapes) return false;
  const auto nodes = ListBins(session_, finder, classes);
  const auto bins = std::views::values(nodes);
  const std::optional<Packing> packing = Pack(items, {bins.begin(), bins.end()});
  if (!packing) return false;

  std::vector<size_t> next(items.size());
  for (size_t bin = 0; bin < packing->size(); ++bin) {
    NodeSet& single = *single_nodes_.emplace_back(std::make_unique<NodeSet>());
    single.Add(*nodes[bin].first);
    for (size_t item = 0; item < items.size(); ++item) {
      for (int32_t i = 0; i < (*packing)[bin][item]; ++i)
        attempt.within[classes[item].tasks[next[item]++]] = &single;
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
    const NodeSet* within = attempt.NodesFor(task);
    const bool known = refusals.Cover(session_, task, within);
    const AssignResult how = known ? AssignResult::kRefusedInContext : finder.Assign(task, within);
    const bool alone_so_far = assigned == 0 || only_shape == &task.shape();
    if (how == AssignResult::kAssigned) {
      only_shape = alone_so_far ? &task.shape() : nullptr;
      ++assigned;
      continue;
    }
    if (!known) refusals.Add(task, how, within);
    if (findings_.first_refused == nullptr) findings_.first_refused = &task;
    findings_.over_quota |= how == AssignResult::kOverQuota;
    if (how == AssignResult::kRefusedInContext && DependsOnPeers(session_, task)) {
      later.push_back(&task);
    } else if (needs_every_task && alone_so_far && attempt.within.empty()) {
      findings_.shapes_compete = false;
    }
  }
  return later;
}

}  // namespace basalt
