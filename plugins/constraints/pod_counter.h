#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "plugins/constraints/aging_map.h"
#include "plugins/constraints/domain_counts.h"
#include "plugins/constraints/pod_query.h"
#include "scheduler/model/selector_index.h"

namespace basalt {

// Answers "how many such pods are in each domain" without scanning the cluster for each placement.
//
// A query is counted when it is first asked, from an index of the label keys that queries have named, and
// kept up to date from then on. Only the first use of a label key, or of a selector that demands no label,
// reads every pod. Until something is asked it keeps nothing.
class PodCounter {
 public:
  // Its owner passes on what it sees as a `ClusterObserver`: +1 for an addition, -1 for a removal.
  void CountNode(const Node& node, int sign);
  void CountTask(const Cluster& cluster, const Task& task, int sign);

  // Valid until the cluster next changes.
  std::shared_ptr<const DomainCounts> Count(const Cluster& cluster, const PodQuery& query);

  // The fewest lasting pods in any domain of the query's scope, or 0 if it has fewer than `min_domains`.
  int64_t Fewest(const Cluster& cluster, const PodQuery& query, int32_t min_domains);

  size_t kept_queries() const { return answers_.size(); }

 private:
  // The nodes of a scope, shared by all queries over it.
  struct EligibleDomains {
    void CountNode(const Node& node, int sign);

    NodeScope scope;
    Symbol topology_key;
    std::vector<bool> members;                         // By node index.
    absl::flat_hash_map<Symbol, int32_t> node_counts;  // By domain, without zeros.
  };

  struct Answer {
    void CountTask(const Cluster& cluster, const Task& task, int sign);
    const std::optional<Selector>& selector() const { return query.terms.front().selector; }

    PodQuery query;
    std::shared_ptr<const EligibleDomains> eligible;  // Set when the query has a scope.
    DomainCounts counts;
  };

  using TasksByValue = absl::flat_hash_map<Symbol, absl::flat_hash_set<const Task*>>;

  const std::shared_ptr<Answer>& Ask(const Cluster& cluster, const PodQuery& query);
  void CountFromScratch(const Cluster& cluster, Answer& answer);
  std::shared_ptr<const EligibleDomains> TerritoryOf(const Cluster& cluster, const PodQuery& query);
  const TasksByValue& TasksWithKey(const Cluster& cluster, const Symbol& key);

  AgingMap<PodQuery, std::shared_ptr<Answer>> answers_;
  SelectorIndex<Answer> answers_by_label_;
  AgingMap<Symbol, TasksByValue> tasks_by_key_;
  absl::flat_hash_map<std::pair<NodeScope, Symbol>, std::weak_ptr<EligibleDomains>> eligible_domains_;
};

}  // namespace basalt
