#include "plugins/constraints/budget_counter.h"

#include <algorithm>

namespace basalt {

void BudgetCounter::Covered::Count(const Task& task, int sign) {
  if (!counted || !selector.Matches(task.pod.labels)) return;
  if (task.assigned()) {
    healthy += task.pod.ready ? sign : 0;
  } else {
    (task.pod.deletion_deadline == kNever ? chosen : terminating) += sign;
  }
}

int32_t BudgetCounter::Covered::Left(const BudgetInfo& budget) const {
  // A status that counts no healthy pods cannot show whether it has seen the terminating ones.
  const int32_t unseen = chosen + (budget.healthy == 0 ? terminating : 0);
  return std::max(0, budget.allowed - std::max(unseen, budget.healthy - healthy));
}

const BudgetCounter::TasksByValue& BudgetCounter::Namespace::TasksWithKey(const Symbol& key) {
  const auto [entry, is_new] = tasks_by_key.try_emplace(key);
  if (!is_new) return entry->second;
  for (const Task* task : tasks) {
    if (const Symbol* value = task->pod.labels.Find(key)) entry->second[*value].insert(task);
  }
  return entry->second;
}

void BudgetCounter::Namespace::CountFromScratch(Covered& covered) {
  covered.counted = true;
  const Requirement* anchor = NarrowestRequirement(covered.selector, [this](const Labels::Entry& label) {
    const TasksByValue& by_value = TasksWithKey(label.first);
    const auto found = by_value.find(label.second);
    return found == by_value.end() ? 0 : found->second.size();
  });
  if (anchor == nullptr) {
    for (const Task* task : tasks) covered.Count(*task, +1);
    return;
  }
  const TasksByValue& by_value = TasksWithKey(anchor->key);
  // A selector may list a value twice.
  for (const Symbol& value : absl::flat_hash_set<Symbol>(anchor->values.begin(), anchor->values.end())) {
    const auto found = by_value.find(value);
    if (found == by_value.end()) continue;
    for (const Task* task : found->second) covered.Count(*task, +1);
  }
}

void BudgetCounter::CountTask(const Task& task, int sign) {
  if (!started_ || task.assumed() || task.state == TaskState::kNominated) return;
  const auto list = [&](Tasks& tasks) {
    if (sign > 0) {
      tasks.insert(&task);
    } else {
      tasks.erase(&task);
    }
  };
  Namespace& ns = namespaces_[task.pod.ns];
  list(ns.tasks);
  for (const auto& [key, value] : task.pod.labels) {
    const auto by_value = ns.tasks_by_key.find(key);
    if (by_value == ns.tasks_by_key.end()) continue;
    Tasks& tasks = by_value->second[value];
    list(tasks);
    if (tasks.empty()) by_value->second.erase(value);
  }
  ns.budgets_by_label.ForEachCandidate(task.pod.labels, [&](Covered& covered) { covered.Count(task, sign); });
  if (ns.empty()) namespaces_.erase(task.pod.ns);
}

int32_t BudgetCounter::DisruptionsAllowed(const Cluster& cluster, const Task& task) {
  const auto& store = cluster.Store<Budgets>();
  if (task.assumed() || store.In(task.pod.ns).empty()) return kNoLimit;
  if (!started_) Start(cluster);
  store.ForEachPutSince(std::exchange(store_version_, store.version()),
                        [this](const BudgetInfo& budget) { Follow(budget); });
  if (followed_ > 2 * store.size()) ForgetRemoved(store);

  Namespace& ns = namespaces_[task.pod.ns];
  int32_t least = kNoLimit;
  ns.budgets_by_label.ForEachCandidate(task.pod.labels, [&](Covered& covered) {
    if (!covered.selector.Matches(task.pod.labels)) return;
    const BudgetInfo* budget = store.Find(task.pod.ns, covered.name);
    if (budget == nullptr || (budget->unready_may_go && !task.pod.ready)) return;
    if (!covered.counted) ns.CountFromScratch(covered);
    if (const int32_t left = covered.Left(*budget); left == 0 || left < covered.healthy)
      least = std::min(least, left);
  });
  return least;
}

void BudgetCounter::Start(const Cluster& cluster) {
  started_ = true;
  for (const auto& node : cluster.nodes()) {
    if (!node->present) continue;
    for (const Task* task : node->tasks) CountTask(*task, +1);
  }
}

void BudgetCounter::Follow(const BudgetInfo& budget) {
  Namespace& ns = namespaces_[budget.ns];
  if (const auto known = ns.budgets.find(budget.name); known != ns.budgets.end()) {
    if (budget.selector == known->second.selector) return;
    ns.budgets_by_label.Remove(known->second.selector, &known->second);
    ns.budgets.erase(known);
    --followed_;
  }
  if (!budget.selector) return;
  Covered& covered = ns.budgets[budget.name] = {.name = budget.name, .selector = *budget.selector};
  ns.budgets_by_label.Add(covered.selector, &covered);
  ++followed_;
}

// A count must not outlive its budget for long, or a cluster with churn would collect them for ever.
void BudgetCounter::ForgetRemoved(const Budgets& store) {
  for (auto& [name, ns] : namespaces_) {
    for (auto each = ns.budgets.begin(); each != ns.budgets.end();) {
      const auto budget = each++;
      if (store.Find(name, budget->first) != nullptr) continue;
      ns.budgets_by_label.Remove(budget->second.selector, &budget->second);
      ns.budgets.erase(budget);
      --followed_;
    }
    ns.tasks_by_key.clear();
  }
  absl::erase_if(namespaces_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace basalt
