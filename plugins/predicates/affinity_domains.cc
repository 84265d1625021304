#include "plugins/predicates/affinity_domains.h"

#include <algorithm>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "plugins/constraints/pod_query.h"

namespace basalt {
namespace {

std::vector<NodeSet> NodesByValue(const Cluster& cluster, const Symbol& key) {
  absl::btree_map<Symbol, NodeSet> by_value;
  for (const auto& node : cluster.nodes()) {
    if (const Symbol* value = node->present ? node->info.labels.Find(key) : nullptr)
      by_value[*value].Add(*node);
  }
  std::vector<NodeSet> domains;
  for (auto& [value, nodes] : by_value) domains.push_back(std::move(nodes));
  return domains;
}

using TiedTasks = absl::flat_hash_set<const Task*>;

// The tasks that have the shape or that its term selects. Empty if the term leaves no choice of domain: it
// selects none of the tasks, or a member of the job that has its node already.
TiedTasks TiedBy(const Cluster& cluster, const Shape& shape, const PodTerm& term,
                 absl::Span<Task* const> tasks) {
  TiedTasks tied;
  const auto selected = [&](const Task* task) { return Selects(term, task->pod, cluster); };
  const auto anchors = [&](const Task* task) { return task->assigned() && selected(task); };
  if (std::ranges::none_of(tasks, selected) || std::ranges::any_of(tasks.front()->job->tasks, anchors))
    return tied;
  for (const Task* task : tasks) {
    if (&task->shape() == &shape || selected(task)) tied.insert(task);
  }
  return tied;
}

// Sets that have a task in common become one.
void Merge(TiedTasks tied, std::vector<TiedTasks>& sets) {
  std::erase_if(sets, [&tied](const TiedTasks& other) {
    const bool overlaps =
        std::ranges::any_of(other, [&tied](const Task* task) { return tied.contains(task); });
    if (overlaps) tied.insert(other.begin(), other.end());
    return overlaps;
  });
  if (!tied.empty()) sets.push_back(std::move(tied));
}

}  // namespace

std::vector<DomainOffer> AffinityDomains(const Cluster& cluster, absl::Span<Task* const> tasks) {
  absl::btree_map<Symbol, std::vector<TiedTasks>> sets_by_key;
  absl::flat_hash_set<const Shape*> seen;
  for (const Task* task : tasks) {
    const Shape& shape = task->shape();
    if (shape.affinity.required.empty() || !seen.insert(&shape).second) continue;
    for (const PodTerm& term : shape.affinity.required)
      Merge(TiedBy(cluster, shape, term, tasks), sets_by_key[term.topology_key]);
  }
  std::vector<DomainOffer> offers;
  for (const auto& [key, sets] : sets_by_key) {
    const std::vector<NodeSet> domains = sets.empty() ? std::vector<NodeSet>() : NodesByValue(cluster, key);
    for (const TiedTasks& tied : sets) offers.push_back({{tied.begin(), tied.end()}, domains});
  }
  return offers;
}

}  // namespace basalt
