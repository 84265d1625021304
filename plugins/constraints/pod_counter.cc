#include "plugins/constraints/pod_counter.h"

#include <algorithm>
#include <limits>

namespace basalt {
namespace {

void ForEachObservedTask(const Cluster& cluster, absl::FunctionRef<void(const Task&)> visit) {
  for (const auto& node : cluster.nodes()) {
    if (!node->present) continue;
    for (const Task* task : node->tasks) visit(*task);
  }
}

}  // namespace

void PodCounter::EligibleDomains::CountNode(const Node& node, int sign) {
  if (members.size() <= node.index) members.resize(node.index + 1);
  const Symbol* domain = DomainOf(node, topology_key);
  if (domain == nullptr || !scope.Contains(node.info)) return;
  members[node.index] = sign > 0;
  if ((node_counts[*domain] += sign) == 0) node_counts.erase(*domain);
}

void PodCounter::Answer::CountTask(const Cluster& cluster, const Task& task, int sign) {
  if (eligible && !eligible->members[task.node->index]) return;
  if (AllSelect(query.terms, task.pod, cluster)) counts.Add(task, sign);
}

void PodCounter::CountNode(const Node& node, int sign) {
  for (const auto& [key, shared] : eligible_domains_) {
    if (const std::shared_ptr<EligibleDomains> eligible = shared.lock()) eligible->CountNode(node, sign);
  }
}

void PodCounter::CountTask(const Cluster& cluster, const Task& task, int sign) {
  if (answers_.size() == 0) return;
  for (const auto& [key, value] : task.pod.labels) {
    TasksByValue* by_value = tasks_by_key_.Peek(key);
    if (by_value == nullptr) continue;
    auto& tasks = (*by_value)[value];
    if (sign > 0) {
      tasks.insert(&task);
    } else {
      tasks.erase(&task);
      if (tasks.empty()) by_value->erase(value);
    }
  }
  answers_by_label_.ForEachCandidate(task.pod.labels,
                                     [&](Answer& answer) { answer.CountTask(cluster, task, sign); });
}

std::shared_ptr<const DomainCounts> PodCounter::Count(const Cluster& cluster, const PodQuery& query) {
  const std::shared_ptr<Answer>& answer = Ask(cluster, query);
  return {answer, &answer->counts};
}

int64_t PodCounter::Fewest(const Cluster& cluster, const PodQuery& query, int32_t min_domains) {
  const Answer& answer = *Ask(cluster, query);
  const size_t domains = answer.eligible->node_counts.size();
  const bool some_domain_is_empty = answer.counts.domains().size() < domains;
  if (some_domain_is_empty || std::cmp_less(domains, std::max(min_domains, 1))) return 0;
  int64_t fewest = std::numeric_limits<int64_t>::max();
  for (const auto& [domain, count] : answer.counts.domains()) fewest = std::min(fewest, count.Lasting());
  return fewest;
}

const std::shared_ptr<PodCounter::Answer>& PodCounter::Ask(const Cluster& cluster, const PodQuery& query) {
  const auto make = [&] {
    auto answer = std::make_shared<Answer>(
        Answer{query, TerritoryOf(cluster, query), DomainCounts(query.topology_key)});
    if (answer->selector()) {
      CountFromScratch(cluster, *answer);
      answers_by_label_.Add(*answer->selector(), answer.get());
    }
    return answer;
  };
  const auto drop = [this](const std::shared_ptr<Answer>& answer) {
    if (answer->selector()) answers_by_label_.Remove(*answer->selector(), answer.get());
  };
  return answers_.Use(query, make, drop);
}

void PodCounter::CountFromScratch(const Cluster& cluster, Answer& answer) {
  const Requirement* anchor = NarrowestRequirement(*answer.selector(), [&](const Labels::Entry& label) {
    const TasksByValue& by_value = TasksWithKey(cluster, label.first);
    const auto found = by_value.find(label.second);
    return found == by_value.end() ? 0 : found->second.size();
  });
  if (anchor == nullptr) {
    ForEachObservedTask(cluster, [&](const Task& task) { answer.CountTask(cluster, task, +1); });
    return;
  }
  const TasksByValue& by_value = TasksWithKey(cluster, anchor->key);
  // A selector may list a value twice.
  for (const Symbol& value : absl::flat_hash_set<Symbol>(anchor->values.begin(), anchor->values.end())) {
    const auto found = by_value.find(value);
    if (found == by_value.end()) continue;
    for (const Task* task : found->second) answer.CountTask(cluster, *task, +1);
  }
}

std::shared_ptr<const PodCounter::EligibleDomains> PodCounter::TerritoryOf(const Cluster& cluster,
                                                                           const PodQuery& query) {
  if (!query.scope) return nullptr;
  const std::pair key(*query.scope, query.topology_key);
  if (auto known = eligible_domains_[key].lock()) return known;

  auto eligible =
      std::make_shared<EligibleDomains>(EligibleDomains{.scope = key.first, .topology_key = key.second});
  for (const auto& node : cluster.nodes()) {
    if (node->present) eligible->CountNode(*node, +1);
  }
  absl::erase_if(eligible_domains_, [](const auto& entry) { return entry.second.expired(); });
  eligible_domains_[key] = eligible;
  return eligible;
}

const PodCounter::TasksByValue& PodCounter::TasksWithKey(const Cluster& cluster, const Symbol& key) {
  return tasks_by_key_.Use(key, [&] {
    TasksByValue by_value;
    ForEachObservedTask(cluster, [&](const Task& task) {
      if (const Symbol* value = task.pod.labels.Find(key)) by_value[*value].insert(&task);
    });
    return by_value;
  });
}

}  // namespace basalt
