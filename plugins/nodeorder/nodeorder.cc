// Kubernetes' node scores under Volcano's weights: the sum of weight x score, each score from 0 to 100.

#include <algorithm>

#include "plugins/nodeorder/preference.h"
#include "plugins/nodeorder/resource_scores.h"
#include "plugins/nodeorder/table_scores.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

class NodeOrder final : public Plugin, public NodeScorer, public ClusterScorer, public ClusterObserver {
 public:
  explicit NodeOrder(Arguments& arguments) {
    Weigh(loads_, arguments.Int("leastrequested.weight", 1),
          Load{LeastRequestedScore, AddLeastRequestedScores});
    Weigh(loads_, arguments.Int("mostrequested.weight", 0), Load{MostRequestedScore, AddMostRequestedScores});
    Weigh(loads_, arguments.Int("balancedresource.weight", 1), Load{BalanceScore, AddBalanceScores});
    Weigh(preferences_, arguments.Int("nodeaffinity.weight", 2), MakeNodeAffinityPreference());
    Weigh(preferences_, arguments.Int("tainttoleration.weight", 3), MakeTaintPreference());
    Weigh(preferences_, arguments.Int("imagelocality.weight", 1), MakeImagePreference());
    Weigh(preferences_, arguments.Int("podaffinity.weight", 2), MakePodAffinityPreference());
    Weigh(preferences_, arguments.Int("podtopologyspread.weight", 2), MakeSpreadPreference());
  }

  double Score(const Shape& shape, const Node& node) const override {
    double sum = 0;
    for (const auto& [weight, load] : loads_) sum += weight * static_cast<double>(load.score(shape, node));
    return sum;
  }

  bool ScoreTable(const Shape& shape, const NodeTable& table, absl::Span<double> scores) const override {
    if (!CanScoreLoads(table)) return false;
    // Summed apart, as `Score` does, since the order of additions decides how they round.
    std::vector<double> sums(scores.size());
    for (const auto& [weight, load] : loads_) load.add_scores(shape, table, weight, absl::MakeSpan(sums));
    for (size_t row = 0; row < sums.size(); ++row) scores[row] += sums[row];
    return true;
  }

  bool Scores(const SessionView& session, const Task& task) const override {
    return std::ranges::any_of(preferences_,
                               [&](const auto& one) { return one.term->Applies(session.cluster, task.pod); });
  }

  void AddScores(const SessionView& session, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override {
    for (const auto& [weight, preference] : preferences_) {
      if (!preference->Applies(session.cluster, task.pod)) continue;
      const std::vector<int64_t> own = preference->Score(session.cluster, task.pod, nodes);
      for (size_t i = 0; i < nodes.size(); ++i) scores[i] += weight * static_cast<double>(own[i]);
    }
  }

  bool AddTraits(const SessionView& session, const Task& task, NodeTraits& traits) const override {
    return std::ranges::all_of(preferences_, [&](const auto& one) {
      return !one.term->Applies(session.cluster, task.pod) ||
             one.term->AddTraits(session.cluster, task.pod, traits);
    });
  }

  void OnNodeAdded(const Cluster& cluster, const Node& node) override {
    for (const auto& one : preferences_) one.term->OnNodeAdded(cluster, node);
  }
  void OnNodeRemoved(const Cluster& cluster, const Node& node) override {
    for (const auto& one : preferences_) one.term->OnNodeRemoved(cluster, node);
  }
  void OnTaskAdded(const Cluster& cluster, const Task& task) override {
    for (const auto& one : preferences_) one.term->OnTaskAdded(cluster, task);
  }
  void OnTaskRemoved(const Cluster& cluster, const Task& task) override {
    for (const auto& one : preferences_) one.term->OnTaskRemoved(cluster, task);
  }

 private:
  // One formula, for a node and for a table of them.
  struct Load {
    int64_t (*score)(const Shape&, const Node&);
    void (*add_scores)(const Shape&, const NodeTable&, double, absl::Span<double>);
  };

  template <typename Term>
  struct Summand {
    double weight = 0;
    Term term;
  };

  template <typename Term>
  static void Weigh(std::vector<Summand<Term>>& sum, int64_t weight, Term term) {
    if (weight != 0) sum.push_back({static_cast<double>(weight), std::move(term)});
  }

  std::vector<Summand<Load>> loads_;
  std::vector<Summand<std::unique_ptr<Preference>>> preferences_;
};

BASALT_REGISTER_PLUGIN("nodeorder", NodeOrder);

}  // namespace
}  // namespace basalt
