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

// Adds the tasks that have the shape or that its term selects, unless the term leaves no choice of domain: it
// selects none of the tasks, or a member of the job that has its node already.
void AddTiedTasks(const Cluster& cluster, const Shape& shape, const PodTerm& term,
                  absl::Span<Task* const> tasks, absl::flat_hash_set<const Task*>& tied) {
  const auto selected = [&](const Task* task) { return Selects(term, task->pod, cluster); };
  const auto anchors = [&](const Task* task) { return task->assigned() && selected(task); };
  if (std::ranges::none_of(tasks, selected) || std::ranges::any_of(tasks.front()->job->tasks, anchors))
    return;
  for (const Task* task : tasks) {
    if (&task->shape() == &shape || selected(task)) tied.insert(task);
  }
}

}  // namespace

std::vector<DomainOffer> AffinityDomains(const Cluster& cluster, absl::Span<Task* const> tasks) {
  absl::btree_map<Symbol, absl::flat_hash_set<const Task*>> tied_by_key;
  absl::flat_hash_set<const Shape*> seen;
  for (const Task* task : tasks) {
    const Shape& shape = task->shape();
    if (shape.affinity.required.empty() || !seen.insert(&shape).second) continue;
    for (const PodTerm& term : shape.affinity.required)
      AddTiedTasks(cluster, shape, term, tasks, tied_by_key[term.topology_key]);
  }
  std::vector<DomainOffer> offers;
  for (const auto& [key, tied] : tied_by_key) {
    if (!tied.empty()) offers.push_back({{tied.begin(), tied.end()}, NodesByValue(cluster, key)});
  }
  return offers;
}

}  // namespace basalt
