// Preferences about other pods: soft inter-pod affinity and soft topology spread.

#include <algorithm>
#include <cmath>
#include <limits>

#include "plugins/constraints/pod_counter.h"
#include "plugins/constraints/term_counter.h"
#include "plugins/nodeorder/preference.h"

namespace basalt {
namespace {

const Symbol& HostnameKey() {
  static const Symbol kHostname("kubernetes.io/hostname");
  return kHostname;
}

bool IsHostname(const Symbol& topology_key) { return topology_key == HostnameKey(); }

// False where each node is a domain of its own.
bool AddTopology(const Symbol& topology_key, NodeTraits& traits) {
  traits.label_keys.push_back(topology_key);
  return !topology_key.empty() && !IsHostname(topology_key);
}

// Each pod in the node's domain adds the weight of every preferred affinity term between it and the newcomer,
// whichever of them has the term. Anti-affinity subtracts. The lowest sum becomes 0 and the highest 100.
class PodAffinityPreference final : public Preference {
 public:
  bool Applies(const Cluster& cluster, const PodInfo& pod) override { return !Pulls(cluster, pod).empty(); }

  std::vector<int64_t> Score(const Cluster& cluster, const PodInfo& pod, Nodes nodes) override {
    std::vector<int64_t> scores(nodes.size());
    for (const auto& [counts, weight] : Pulls(cluster, pod)) {
      for (size_t i = 0; i < nodes.size(); ++i) {
        scores[i] += weight * counts->Around(*nodes[i]).Present(Horizon::kSoon);
      }
    }
    const auto [lowest, highest] = std::ranges::minmax(scores);
    const auto range = static_cast<double>(std::max<int64_t>(highest - lowest, 1));
    for (int64_t& score : scores) {
      score = static_cast<int64_t>(100 * (static_cast<double>(score - lowest) / range));
    }
    return scores;
  }

  bool AddTraits(const Cluster& cluster, const PodInfo& pod, NodeTraits& traits) override {
    for (const Pull& pull : Pulls(cluster, pod)) {
      if (pull.counts->topology_key().empty()) return false;
      if (!IsHostname(pull.counts->topology_key())) {
        traits.label_keys.push_back(pull.counts->topology_key());
        continue;
      }
      // Past this, a look-up for each costs more than scoring all.
      if (pull.counts->domains().size() > 8 + (cluster.nodes().size() / 4)) return false;
      for (const auto& [host, count] : pull.counts->domains()) {
        if (const auto nodes = hosts_.find(host); nodes != hosts_.end())
          traits.singled_out.insert(traits.singled_out.end(), nodes->second.begin(), nodes->second.end());
      }
    }
    return true;
  }

  void OnNodeAdded(const Cluster& /*cluster*/, const Node& node) override {
    if (const Symbol* host = node.info.labels.Find(HostnameKey())) hosts_[*host].push_back(&node);
  }
  void OnNodeRemoved(const Cluster& /*cluster*/, const Node& node) override {
    const Symbol* host = node.info.labels.Find(HostnameKey());
    if (host == nullptr) return;
    std::vector<const Node*>& nodes = hosts_[*host];
    std::erase(nodes, &node);
    if (nodes.empty()) hosts_.erase(*host);
  }

  void OnTaskAdded(const Cluster& cluster, const Task& task) override { CountTask(cluster, task, +1); }
  void OnTaskRemoved(const Cluster& cluster, const Task& task) override { CountTask(cluster, task, -1); }

 private:
  struct Pull {
    std::shared_ptr<const DomainCounts> counts;
    int64_t weight = 0;
  };

  template <typename Visit>
  static void ForEachSignedTerm(const Shape& shape, Visit visit) {
    for (const auto& [weight, term] : shape.affinity.preferred) visit(term, weight);
    for (const auto& [weight, term] : shape.anti_affinity.preferred) visit(term, -weight);
  }

  std::vector<Pull> Pulls(const Cluster& cluster, const PodInfo& pod) {
    std::vector<Pull> pulls;
    ForEachSignedTerm(*pod.shape, [&](const PodTerm& term, int64_t weight) {
      pulls.push_back({pods_.Count(cluster, PodQuery::Of(term)), weight});
    });
    for (auto& weights : terms_.Selecting(pod, cluster)) pulls.push_back({std::move(weights), 1});
    std::erase_if(pulls, [](const Pull& pull) { return pull.counts->domains().empty(); });
    return pulls;
  }

  void CountTask(const Cluster& cluster, const Task& task, int sign) {
    pods_.CountTask(cluster, task, sign);
    ForEachSignedTerm(task.shape(), [&](const PodTerm& term, int64_t weight) {
      terms_.CountTerm(task, term, weight, sign);
    });
  }

  PodCounter pods_;
  TermCounter terms_;
  absl::flat_hash_map<Symbol, std::vector<const Node*>> hosts_;  // By the label, which need not be unique.
};

// A node's crowding is the sum, over the ScheduleAnyway constraints, of
//
//   pods in its domain x ln(domains among the candidates + 2) + maxSkew - 1.
//
// The least crowded node gets 100, and one that lacks a topology key 0.
class SpreadPreference final : public Preference {
 public:
  bool Applies(const Cluster& /*cluster*/, const PodInfo& pod) override {
    return !std::ranges::all_of(pod.shape->spread, &Spread::required);
  }

  std::vector<int64_t> Score(const Cluster& cluster, const PodInfo& pod, Nodes nodes) override {
    std::vector<size_t> labelled;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (HasAllKeys(*pod.shape, *nodes[i])) labelled.push_back(i);
    }
    std::vector<double> crowding(nodes.size());
    for (const Spread& spread : pod.shape->spread) {
      if (spread.required) continue;
      const auto counts = pods_.Count(cluster, QueryOf(spread, pod));
      const double weight = std::log(CountDomains(counts->topology_key(), nodes, labelled) + 2);
      for (const size_t i : labelled) {
        crowding[i] +=
            static_cast<double>(counts->Around(*nodes[i]).Lasting()) * weight + (spread.max_skew - 1);
      }
    }

    std::vector<int64_t> scores(nodes.size());
    int64_t least = std::numeric_limits<int64_t>::max();
    int64_t most = 0;
    for (const size_t i : labelled) {
      scores[i] = std::llround(crowding[i]);
      least = std::min(least, scores[i]);
      most = std::max(most, scores[i]);
    }
    for (const size_t i : labelled) scores[i] = most == 0 ? 100 : 100 * (most + least - scores[i]) / most;
    return scores;
  }

  bool AddTraits(const Cluster& /*cluster*/, const PodInfo& pod, NodeTraits& traits) override {
    return std::ranges::all_of(pod.shape->spread, [&](const Spread& spread) {
      return spread.required || AddTopology(spread.topology_key, traits);
    });
  }

  void OnNodeAdded(const Cluster& /*cluster*/, const Node& node) override { pods_.CountNode(node, +1); }
  void OnNodeRemoved(const Cluster& /*cluster*/, const Node& node) override { pods_.CountNode(node, -1); }
  void OnTaskAdded(const Cluster& cluster, const Task& task) override { pods_.CountTask(cluster, task, +1); }
  void OnTaskRemoved(const Cluster& cluster, const Task& task) override {
    pods_.CountTask(cluster, task, -1);
  }

 private:
  static bool HasAllKeys(const Shape& shape, const Node& node) {
    return std::ranges::all_of(shape.spread, [&](const Spread& spread) {
      return spread.required || node.info.labels.Find(spread.topology_key) != nullptr;
    });
  }

  // For the hostname Kubernetes counts each node's own pods, whatever the label's value and the policies.
  static PodQuery QueryOf(const Spread& spread, const PodInfo& pod) {
    PodQuery query = PodQuery::Of(spread, pod);
    if (!IsHostname(spread.topology_key)) return query;
    return {.terms = std::move(query.terms)};
  }

  static size_t CountDomains(const Symbol& topology_key, Nodes nodes, const std::vector<size_t>& chosen) {
    if (topology_key.empty()) return chosen.size();
    absl::flat_hash_set<Symbol> domains;
    for (const size_t i : chosen) domains.insert(*DomainOf(*nodes[i], topology_key));
    return domains.size();
  }

  PodCounter pods_;
};

}  // namespace

std::unique_ptr<Preference> MakePodAffinityPreference() { return std::make_unique<PodAffinityPreference>(); }
std::unique_ptr<Preference> MakeSpreadPreference() { return std::make_unique<SpreadPreference>(); }

}  // namespace basalt
