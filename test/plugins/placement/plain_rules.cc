#include "test/plugins/placement/plain_rules.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "plugins/constraints/node_match.h"

namespace basalt::rig {
namespace {

std::vector<const Task*> Residents(const Cluster& cluster) {
  std::vector<const Task*> tasks;
  for (const auto& node : cluster.nodes()) {
    if (node->present) tasks.insert(tasks.end(), node->tasks.begin(), node->tasks.end());
  }
  return tasks;
}

bool Picks(const Cluster& cluster, const PodTerm& term, const PodInfo& pod) {
  const bool in_namespace =
      std::ranges::count(term.namespaces, pod.ns) > 0 ||
      (term.namespace_selector && term.namespace_selector->Matches(cluster.NamespaceLabels(pod.ns)));
  return in_namespace && term.selector && term.selector->Matches(pod.labels);
}

bool ShareDomain(const Symbol& key, const Node& a, const Node& b) {
  const Symbol* of_a = a.info.labels.Find(key);
  const Symbol* of_b = b.info.labels.Find(key);
  return of_a != nullptr && of_b != nullptr && *of_a == *of_b;
}

bool AffinityHolds(const Cluster& cluster, const PodInfo& pod, const Node& node, Horizon horizon) {
  const std::vector<PodTerm>& terms = pod.shape->affinity.required;
  const auto is_company = [&](const PodInfo& other) {
    return std::ranges::all_of(terms, [&](const PodTerm& term) { return Picks(cluster, term, other); });
  };
  const auto company_without = [&](Presence absent) {
    std::vector<const Task*> tasks = Residents(cluster);
    std::erase_if(tasks, [&](const Task* task) {
      const auto in_domain = [&](const PodTerm& term) {
        return task->node->info.labels.Find(term.topology_key);
      };
      return task->presence() == absent || !is_company(task->pod) || std::ranges::none_of(terms, in_domain);
    });
    return tasks;
  };
  std::vector<const Task*> company =
      company_without(horizon == Horizon::kNow ? Presence::kPipelined : Presence::kReleasing);
  if (company.empty() && is_company(pod)) company = company_without(Presence::kReleasing);

  return std::ranges::all_of(terms, [&](const PodTerm& term) {
    if (company.empty()) return is_company(pod) && node.info.labels.Find(term.topology_key) != nullptr;
    return std::ranges::any_of(
        company, [&](const Task* task) { return ShareDomain(term.topology_key, node, *task->node); });
  });
}

bool AntiAffinityHolds(const Cluster& cluster, const PodInfo& pod, const Node& node, Horizon horizon) {
  return std::ranges::none_of(Residents(cluster), [&](const Task* task) {
    if (horizon == Horizon::kSoon && task->state == TaskState::kReleasing) return false;
    const auto shuns = [&](const PodInfo& one, const PodInfo& other) {
      return std::ranges::any_of(one.shape->anti_affinity.required, [&](const PodTerm& term) {
        return Picks(cluster, term, other) && ShareDomain(term.topology_key, node, *task->node);
      });
    };
    return shuns(pod, task->pod) || shuns(task->pod, pod);
  });
}

bool HasKeys(const Shape& shape, bool required, const Node& node) {
  return std::ranges::all_of(shape.spread, [&](const Spread& spread) {
    return spread.required != required || node.info.labels.Find(spread.topology_key) != nullptr;
  });
}

int64_t PeersOn(const Node& node, const Spread& spread, const PodInfo& pod) {
  if (!spread.selector || spread.selector->requirements.empty()) return 0;
  return std::ranges::count_if(node.tasks, [&](const Task* task) {
    return !task->terminating() && task->pod.ns == pod.ns && spread.selector->Matches(task->pod.labels);
  });
}

std::map<Symbol, int64_t> PeersByDomain(const Cluster& cluster, const Spread& spread, const PodInfo& pod) {
  const Shape& shape = *pod.shape;
  std::map<Symbol, int64_t> peers;
  for (const auto& node : cluster.nodes()) {
    if (!node->present || !HasKeys(shape, spread.required, *node)) continue;
    if (spread.honor_taints && !ToleratesHardTaints(shape.tolerations, node->info)) continue;
    if (spread.honor_node_affinity &&
        !MatchesRequiredNodes(shape.node_selector, shape.required_nodes, node->info)) {
      continue;
    }
    peers[*node->info.labels.Find(spread.topology_key)] += PeersOn(*node, spread, pod);
  }
  return peers;
}

bool SpreadHolds(const Cluster& cluster, const Spread& spread, const PodInfo& pod, const Node& node) {
  const Symbol* domain = node.info.labels.Find(spread.topology_key);
  if (domain == nullptr) return false;
  std::map<Symbol, int64_t> peers = PeersByDomain(cluster, spread, pod);
  int64_t fewest = std::ssize(peers) < spread.min_domains ? 0 : kUnlimited;
  for (const auto& [name, count] : peers) fewest = std::min(fewest, count);
  const bool counts_itself = spread.selector && spread.selector->Matches(pod.labels);
  return peers[*domain] + (counts_itself ? 1 : 0) - fewest <= spread.max_skew;
}

// What the preferred terms of `one` say about having `other` near, with the two on these nodes.
double Liking(const Cluster& cluster, const PodInfo& one, const PodInfo& other, const Node& a,
              const Node& b) {
  const auto sum = [&](const PodTerms& terms) {
    double weights = 0;
    for (const auto& [weight, term] : terms.preferred) {
      if (Picks(cluster, term, other) && ShareDomain(term.topology_key, a, b)) weights += weight;
    }
    return weights;
  };
  return sum(one.shape->affinity) - sum(one.shape->anti_affinity);
}

double Crowding(const Cluster& cluster, const PodInfo& pod, const Node& node,
                const std::vector<const Node*>& candidates) {
  double sum = 0;
  for (const Spread& spread : pod.shape->spread) {
    if (spread.required) continue;
    std::set<Symbol> domains;
    for (const Node* other : candidates) domains.insert(*other->info.labels.Find(spread.topology_key));
    const int64_t peers =
        spread.topology_key.view() == "kubernetes.io/hostname"
            ? PeersOn(node, spread, pod)
            : PeersByDomain(cluster, spread, pod)[*node.info.labels.Find(spread.topology_key)];
    sum += static_cast<double>(peers) * std::log(domains.size() + 2) + (spread.max_skew - 1);
  }
  return std::round(sum);
}

}  // namespace

bool PlainlyAllowed(const Cluster& cluster, const PodInfo& pod, const Node& node, Horizon horizon) {
  return AffinityHolds(cluster, pod, node, horizon) && AntiAffinityHolds(cluster, pod, node, horizon) &&
         std::ranges::all_of(pod.shape->spread, [&](const Spread& spread) {
           return !spread.required || SpreadHolds(cluster, spread, pod, node);
         });
}

std::vector<double> PlainAffinityScores(const Cluster& cluster, const PodInfo& pod,
                                        const std::vector<const Node*>& nodes) {
  std::vector<double> scores(nodes.size());
  for (const Task* task : Residents(cluster)) {
    if (task->state == TaskState::kReleasing) continue;
    for (size_t i = 0; i < nodes.size(); ++i) {
      scores[i] += Liking(cluster, pod, task->pod, *nodes[i], *task->node) +
                   Liking(cluster, task->pod, pod, *nodes[i], *task->node);
    }
  }
  const auto [lowest, highest] = std::ranges::minmax(scores);
  for (double& score : scores)
    score = lowest == highest ? 0 : std::floor(100 * ((score - lowest) / (highest - lowest)));
  return scores;
}

std::vector<double> PlainSpreadScores(const Cluster& cluster, const PodInfo& pod,
                                      const std::vector<const Node*>& nodes) {
  std::vector<double> scores(nodes.size());
  std::vector<const Node*> candidates = nodes;
  std::erase_if(candidates, [&](const Node* node) { return !HasKeys(*pod.shape, false, *node); });
  if (candidates.empty() || std::ranges::all_of(pod.shape->spread, &Spread::required)) return scores;

  std::vector<double> crowding;
  for (const Node* node : candidates) crowding.push_back(Crowding(cluster, pod, *node, candidates));
  const auto [least, most] = std::ranges::minmax(crowding);
  for (size_t i = 0; i < candidates.size(); ++i) {
    scores[std::ranges::find(nodes, candidates[i]) - nodes.begin()] =
        most == 0 ? 100 : std::floor(100 * (most + least - crowding[i]) / most);
  }
  return scores;
}

}  // namespace basalt::rig
