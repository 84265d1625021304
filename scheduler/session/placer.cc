#include "scheduler/session/placer.h"

#include <algorithm>

namespace basalt {
namespace {

using Histogram = std::vector<std::pair<Refusal, int>>;

// At about 20 bytes a node each.
constexpr size_t kKeptRankings = 64;

Refusal RunTests(const std::vector<std::unique_ptr<NodeTest>>& tests, const Node& node) {
  for (const auto& test : tests) {
    if (const Refusal refusal = test->Check(node)) return refusal;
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

int CountPossible(const Cluster& cluster, const NodeRanking& ranking) {
  int nodes = cluster.node_count();
  for (const auto& [refusal, count] : ranking.refusals()) nodes -= refusal.eviction_helps ? 0 : count;
  return nodes;
}

}  // namespace

Placer::Choice Placer::Choose(const SessionView& view, const Task& task, Horizon horizon) {
  if (!task.shape().unsupported.empty()) return {.misfit = {task.pod.name, task.pod.shape}};

  const NodeRanking& ranking = RankingFor(view.cluster, task, horizon);
  const Tests tests = PrepareTests(view, task, horizon);
  for (const auto& test : tests) {
    if (std::string fault = test->Fault(); !fault.empty()) {
      return {.misfit = {.pod = task.pod.name, .shape = task.pod.shape, .fault = std::move(fault)}};
    }
  }
  Histogram refusals;
  const auto passes = [&](const Node& node) {
    const Refusal refusal = RunTests(tests, node);
    if (refusal) Count(refusals, refusal, 1);
    return !refusal;
  };
  const bool scored_across_cluster = std::ranges::any_of(
      hooks_.cluster_scorers, [&](const ClusterScorer* scorer) { return scorer->Scores(view, task); });
  Node* node =
      scored_across_cluster ? ScoreAll(view, task, ranking, passes) : ranking.FindBest(view.cluster, passes);
  if (node != nullptr) return {.node = node};

  const bool by_cluster_filter = !refusals.empty();
  for (const auto& [refusal, nodes] : ranking.refusals()) Count(refusals, refusal, nodes);
  Sort(refusals);
  return {.misfit = {task.pod.name, task.pod.shape, std::move(refusals)},
          .by_cluster_filter = by_cluster_filter};
}

Node* Placer::ScoreAll(const SessionView& view, const Task& task, const NodeRanking& ranking,
                       absl::FunctionRef<bool(const Node&)> passes) const {
  std::vector<const Node*> nodes;
  std::vector<double> scores;
  for (const auto& node : view.cluster.nodes()) {
    if (!ranking.Takes(*node) || !passes(*node)) continue;
    nodes.push_back(node.get());
    scores.push_back(ranking.ScoreOf(*node));
  }
  if (nodes.empty()) return nullptr;
  for (const ClusterScorer* scorer : hooks_.cluster_scorers) {
    if (scorer->Scores(view, task)) scorer->AddScores(view, task, nodes, absl::MakeSpan(scores));
  }
  size_t best = 0;
  for (size_t i = 1; i < nodes.size(); ++i) {
    if (scores[i] != scores[best] ? scores[i] > scores[best] : nodes[i]->name() < nodes[best]->name())
      best = i;
  }
  return view.cluster.nodes()[nodes[best]->index].get();
}

Refusal Placer::Check(const SessionView& view, const Task& task, const Node& node, Horizon horizon) const {
  if (!node.present) return Refusal::Regardless("node(s) were gone");
  if (!task.shape().unsupported.empty()) return Refusal::Regardless("node(s) could not be checked");
  if (const Refusal refusal = FilterNode(hooks_, task.shape(), node, horizon)) return refusal;
  return RunTests(PrepareTests(view, task, horizon), node);
}

bool Placer::CouldEverFit(const Cluster& cluster, const Shape& shape) {
  if (!shape.unsupported.empty()) return false;
  const auto ranking = std::ranges::find_if(
      rankings_, [&](const NodeRanking& kept) { return kept.IsFor(shape, Horizon::kNow); });
  if (ranking == rankings_.end()) {
    return std::ranges::any_of(cluster.nodes(), [&](const auto& node) {
      if (!node->present) return false;
      const Refusal refusal = FilterNode(hooks_, shape, *node, Horizon::kNow);
      return !refusal || refusal.eviction_helps;
    });
  }
  ranking->Refresh(cluster, hooks_);
  return CountPossible(cluster, *ranking) > 0;
}

int Placer::CountNodesFor(const Cluster& cluster, const Task& task) {
  return task.shape().unsupported.empty() ? CountPossible(cluster, RankingFor(cluster, task, Horizon::kNow))
                                          : 0;
}

Placer::Tests Placer::PrepareTests(const SessionView& view, const Task& task, Horizon horizon) const {
  Tests tests;
  for (const ClusterFilter* filter : hooks_.cluster_filters) {
    if (auto test = filter->PrepareFilter(view, task, horizon)) tests.push_back(std::move(test));
  }
  return tests;
}

const NodeRanking& Placer::RankingFor(const Cluster& cluster, const Task& task, Horizon horizon) {
  auto ranking = std::ranges::find_if(
      rankings_, [&](const NodeRanking& kept) { return kept.IsFor(task.shape(), horizon); });
  if (ranking == rankings_.end()) {
    if (rankings_.size() < kKeptRankings) rankings_.emplace_back();
    ranking = std::prev(rankings_.end());
    ranking->Reset(task.pod.shape, horizon);
  }
  rankings_.splice(rankings_.begin(), rankings_, ranking);
  ranking->Refresh(cluster, hooks_);
  return *ranking;
}

}  // namespace basalt
