#include "scheduler/session/nodes/node_chooser.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_set.h"

namespace basalt {
namespace {

using Histogram = std::vector<std::pair<Refusal, int>>;

// Most shapes could fit one of the first nodes, and then need no ranking yet.
constexpr size_t kNodesToSample = 8;

Refusal RunTests(const NodeChooser::Tests& tests, const Node& node) {
  for (const auto& [plugin, test] : tests) {
    Refusal refusal = test->Check(node);
    if (!refusal) continue;
    refusal.plugin = plugin;
    return refusal;
  }
  return {};
}

void Count(Histogram& histogram, const Refusal& refusal, int nodes) {
  if (nodes == 0) return;
  const auto known = std::ranges::find(histogram, refusal, &Histogram::value_type::first);
  if (known == histogram.end()) {
    histogram.emplace_back(refusal, nodes);
  } else {
    known->second += nodes;
  }
}

// So that equal histograms compare equal, whatever order the nodes answered in.
void Sort(Histogram& histogram) {
  std::ranges::sort(histogram, {}, [](const Histogram::value_type& entry) {
    const Refusal& refusal = entry.first;
    return std::tuple(absl::string_view(refusal.text), refusal.resource ? refusal.resource->view() : "",
                      refusal.eviction_helps);
  });
}

std::optional<size_t> FindBestAndSetAside(const Cluster& cluster, const NodeChooser::Tests& tests,
                                          NodeRanking& ranking) {
  std::vector<size_t> refused;
  const std::optional<size_t> best = ranking.FindBest([&](size_t row) {
    const Node& node = *cluster.nodes()[row];
    if (!RunTests(tests, node)) return true;
    if (std::ranges::any_of(tests, [&node](const auto& each) { return each.second->RefusesShape(node); }))
      refused.push_back(row);
    return false;
  });
  if (!best) return std::nullopt;
  for (const size_t row : refused) ranking.SetAside(row);
  return best;
}

int CountPossible(const Cluster& cluster, const NodeRanking& ranking) {
  int nodes = cluster.node_count();
  for (const auto& [refusal, count] : ranking.answers().refusals())
    nodes -= refusal.eviction_helps ? 0 : count;
  return nodes;
}

}  // namespace

NodeChooser::Choice NodeChooser::Choose(const SessionView& view, const Task& task, Horizon horizon,
                                        const NodeSet* within, std::unique_ptr<NodeTest> last_test) {
  if (!task.shape().unsupported.empty()) return {.fit_error = {task.pod.name, task.pod.shape}};

  NodeRanking& ranking = RankingFor(view.cluster, task.pod.shape, horizon);
  Tests tests = PrepareTests(view, task, horizon);
  if (last_test) tests.emplace_back(nullptr, std::move(last_test));
  for (const auto& [plugin, test] : tests) {
    if (Refusal refusal = test->RefusalOfAll()) {
      refusal.plugin = plugin;
      return {.fit_error = {.pod = task.pod.name,
                            .shape = task.pod.shape,
                            .nodes = {{refusal, view.cluster.node_count()}},
                            .over_quota = true},
              .by_cluster_filter = true};
    }
    if (std::string fault = test->Fault(); !fault.empty()) {
      return {.fit_error = {.pod = task.pod.name, .shape = task.pod.shape, .fault = std::move(fault)},
              .by_cluster_filter = true};
    }
  }
  Histogram refusals;
  const auto passes = [&](size_t row) {
    if (tests.empty()) return true;
    const Refusal refusal = RunTests(tests, *view.cluster.nodes()[row]);
    if (refusal) Count(refusals, refusal, 1);
    return !refusal;
  };
  Scorers scorers;
  std::ranges::copy_if(hooks_.cluster_scorers, std::back_inserter(scorers),
                       [&](const ClusterScorer* scorer) { return scorer->Scores(view, task); });
  std::optional<size_t> best;
  if (ranking.OnlyGrewSinceAsked(view.cluster) && !tests.empty() && within == nullptr && scorers.empty()) {
    best = FindBestAndSetAside(view.cluster, tests, ranking);
    if (best) return {.node = view.cluster.nodes()[*best].get()};
  }
  ranking.TakeBack(view.cluster, hooks_);
  if (within != nullptr) {
    std::vector<size_t> rows;
    std::ranges::copy_if(within->indices(), std::back_inserter(rows),
                         [&](size_t row) { return ranking.answers().Takes(row) && passes(row); });
    best = BestOf(view, task, ranking, scorers, rows);
  } else if (scorers.empty()) {
    best = ranking.FindBest(passes);
  } else {
    best = BestOf(view, task, ranking, scorers, ListFinalists(view, task, ranking, scorers, passes));
  }
  if (best) return {.node = view.cluster.nodes()[*best].get()};

  const bool by_cluster_filter = !refusals.empty();
  for (const auto& [refusal, nodes] : ranking.answers().refusals())
    Count(refusals, refusal, within == nullptr ? nodes : 0);
  Sort(refusals);
  const bool over_quota =
      std::ranges::any_of(tests, [](const auto& each) { return each.second->OverQuota(); });
  return {.fit_error = {.pod = task.pod.name,
                        .shape = task.pod.shape,
                        .nodes = std::move(refusals),
                        .over_quota = over_quota},
          .by_cluster_filter = by_cluster_filter || over_quota,
          .horizon = horizon};
}

void NodeChooser::CountInsufficient(const Cluster& cluster, Choice& failure) {
  FitError& error = failure.fit_error;
  if (std::ranges::none_of(error.nodes, IsOfNodeResources, &Histogram::value_type::first)) return;
  NodeRanking& ranking = RankingFor(cluster, error.shape, failure.horizon);
  error.insufficient =
      ranking.shortages().Count(cluster, table_, ranking.answers(), error.shape->requests, failure.horizon);
}

// The nodes that pass, or only the best of each kind if the scorers tell no more apart than that.
std::vector<size_t> NodeChooser::ListFinalists(const SessionView& view, const Task& task,
                                               const NodeRanking& ranking, const Scorers& scorers,
                                               NodeRanking::Accept passes) {
  const FilterResults& answers = ranking.answers();
  std::vector<size_t> finalists;
  NodeTraits traits;
  if (!std::ranges::all_of(
          scorers, [&](const ClusterScorer* scorer) { return scorer->AddTraits(view, task, traits); })) {
    for (size_t row = 0; row < answers.rows(); ++row) {
      if (answers.Takes(row) && passes(row)) finalists.push_back(row);
    }
    return finalists;
  }

  absl::flat_hash_set<size_t> singled_out;
  for (const Node* node : traits.singled_out) {
    if (singled_out.insert(node->index).second && answers.Takes(node->index) && passes(node->index))
      finalists.push_back(node->index);
  }
  const auto passes_as_one_of_many = [&](size_t row) { return !singled_out.contains(row) && passes(row); };
  if (traits.label_keys.empty() && traits.images.empty() && !traits.taints) {
    if (const std::optional<size_t> best = ranking.FindBest(passes_as_one_of_many))
      finalists.push_back(*best);
    return finalists;
  }

  constexpr size_t kNone = std::numeric_limits<size_t>::max();
  NodeClasses& classes = classes_.Use([&](const NodeClasses& kept) { return kept.IsFor(traits); }, traits);
  classes.Refresh(view.cluster);
  std::vector<size_t> by_class(classes.count(), kNone);
  for (size_t row = 0; row < answers.rows(); ++row) {
    if (!answers.Takes(row)) continue;
    size_t& best = by_class[classes.Of(row)];
    if ((best == kNone || ranking.Beats(row, best)) && passes_as_one_of_many(row)) best = row;
  }
  std::ranges::remove_copy(by_class, std::back_inserter(finalists), kNone);
  return finalists;
}

std::optional<size_t> NodeChooser::BestOf(const SessionView& view, const Task& task,
                                          const NodeRanking& ranking, const Scorers& scorers,
                                          const std::vector<size_t>& rows) {
  if (rows.empty()) return std::nullopt;
  std::vector<const Node*> nodes(rows.size());
  std::vector<double> scores(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    nodes[i] = view.cluster.nodes()[rows[i]].get();
    scores[i] = ranking.ScoreOf(rows[i]);
  }
  for (const ClusterScorer* scorer : scorers) scorer->AddScores(view, task, nodes, absl::MakeSpan(scores));
  // A tie goes by the nodes' own scores before their names, as it does within a kind: adding can round two
  // scores into one.
  size_t best = 0;
  for (size_t i = 1; i < rows.size(); ++i) {
    if (scores[i] != scores[best] ? scores[i] > scores[best] : ranking.Beats(rows[i], rows[best])) best = i;
  }
  return rows[best];
}

Refusal NodeChooser::Check(const SessionView& view, const Task& task, const Node& node,
                           Horizon horizon) const {
  if (!node.present) return Refusal::Regardless("node(s) were gone", ReasonCode::kNodeUnavailable);
  if (!task.shape().unsupported.empty()) return Refusal::Regardless("node(s) could not be checked");
  if (const Refusal refusal = FilterNode(hooks_, task.shape(), node, horizon)) return refusal;
  return RunTests(PrepareTests(view, task, horizon), node);
}

bool NodeChooser::CouldEverFit(const Cluster& cluster, const std::shared_ptr<const Shape>& shape) {
  if (!shape->unsupported.empty()) return false;
  const auto could_take = [&](const auto& node) {
    if (!node->present) return false;
    const Refusal refusal = FilterNode(hooks_, *shape, *node, Horizon::kNow);
    return !refusal || refusal.eviction_helps;
  };
  return std::ranges::any_of(cluster.nodes() | std::views::take(kNodesToSample), could_take) ||
         CountPossible(cluster, RankingFor(cluster, shape, Horizon::kNow)) > 0;
}

int NodeChooser::CountNodesFor(const Cluster& cluster, const Task& task) {
  return task.shape().unsupported.empty()
             ? CountPossible(cluster, RankingFor(cluster, task.pod.shape, Horizon::kNow))
             : 0;
}

NodeChooser::Tests NodeChooser::PrepareTests(const SessionView& view, const Task& task,
                                             Horizon horizon) const {
  Tests tests;
  for (const ClusterFilter* filter : hooks_.cluster_filters) {
    if (auto test = filter->PrepareFilter(view, task, horizon))
      tests.emplace_back(filter->plugin_name(), std::move(test));
  }
  return tests;
}

NodeRanking& NodeChooser::RankingFor(const Cluster& cluster, const std::shared_ptr<const Shape>& shape,
                                     Horizon horizon) {
  table_.Refresh(cluster);
  NodeRanking& ranking = rankings_.Use([&](const NodeRanking& kept) { return kept.IsFor(*shape, horizon); },
                                       &table_, shape, horizon);
  ranking.Refresh(cluster, hooks_, [&]() -> const FilterResults* {
    if (!Sieve::CanServe(hooks_, *shape)) return nullptr;
    return &sieves_.Use([&](const Sieve& kept) { return kept.IsFor(*shape); }, shape)
                .Refresh(cluster, hooks_);
  });
  return ranking;
}

}  // namespace basalt
