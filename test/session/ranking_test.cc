#include "scheduler/session/ranking.h"

#include <catch2/catch.hpp>
#include <random>

#include "absl/strings/str_cat.h"
#include "scheduler/cache/cache.h"
#include "test/support/builders.h"
#include "test/support/confs.h"

namespace basalt::test {
namespace {

std::vector<Symbol> RankPlainly(const Cluster& cluster, const Hooks& hooks, const Shape& shape) {
  std::vector<std::pair<double, Symbol>> ranked;
  for (const auto& node : cluster.nodes()) {
    if (!node->present || FilterNode(hooks, shape, *node, Horizon::kNow)) continue;
    double score = 0;
    for (const NodeScorer* scorer : hooks.node_scorers) score += scorer->Score(shape, *node);
    ranked.emplace_back(-score, node->name());
  }
  std::ranges::sort(ranked);
  std::vector<Symbol> names;
  for (const auto& [score, name] : ranked) names.push_back(name);
  return names;
}

}  // namespace

TEST_CASE("a kept ranking equals the plain computation as nodes and pods come and go") {
  std::mt19937 random(GENERATE(range(0U, 10U)));
  const auto policy = Policy::Load(ShippedConf("cooldown")).value();
  const auto shape = Shape::Intern({.requests = Amounts("cpu=2,pods=1")});
  Cache cache;
  NodeRanking ranking;
  ranking.Reset(shape, Horizon::kNow);

  for (int step = 0; step < 300; ++step) {
    const std::string node = absl::StrCat("n", random() % 40);
    PodInfo pod = MakeJob("other").Foreign().On(node.c_str()).BuildPods().front();
    pod.uid = absl::StrCat(random() % 60);
    cache.RemovePod(pod.uid);
    if (random() % 4 != 0) cache.PutPod(pod);
    if (random() % 2 == 0) cache.PutNode(MakeNode(node, absl::StrCat(1 + (random() % 6))).info);
    if (random() % 8 == 0) cache.RemoveNode(Symbol(node));
    if (random() % 3 == 0) continue;

    ranking.Refresh(cache.cluster(), policy->hooks());
    std::vector<Symbol> offered;
    ranking.FindBest(cache.cluster(), [&](const Node& candidate) {
      offered.push_back(candidate.name());
      return false;
    });
    REQUIRE(offered == RankPlainly(cache.cluster(), policy->hooks(), *shape));
  }
}

}  // namespace basalt::test
