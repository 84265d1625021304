// The placer's shortcuts (kept rankings, shared sieves, tables of scores, kinds of node) against asking every
// plugin about every node.
#include <catch2/catch.hpp>
#include <map>
#include <tuple>

#include "scheduler/session/nodes/node_chooser.h"
#include "test/plugins/placement/churn.h"

namespace basalt::rig {
namespace {

constexpr const char* kPlacerConf = R"(
actions: allocate
tiers:
- plugins:
  - name: predicates
  - name: binpack
    arguments: {binpack.weight: 3, binpack.memory: 2, binpack.resources: nvidia.com/gpu}
  - name: nodeorder
    arguments: {leastrequested.weight: 2, mostrequested.weight: 1}
)";

struct Outcome {
  std::string node;
  std::map<std::string, int> refusals;  // Only when there is no node.
};

std::string Describe(const Refusal& refusal) {
  return refusal.str() + (refusal.eviction_helps ? " for now" : "");
}

Outcome ChoosePlainly(const Rig& rig, const Hooks& hooks, const Task& task, Horizon horizon) {
  Outcome outcome;
  std::vector<const Node*> nodes;
  std::vector<double> own;
  for (const Node* node : rig.nodes()) {
    if (const Refusal refusal = NodeChooser(hooks).Check(rig.session(), task, *node, horizon)) {
      ++outcome.refusals[Describe(refusal)];
      continue;
    }
    nodes.push_back(node);
    own.push_back(0);
    for (const NodeScorer* scorer : hooks.node_scorers) own.back() += scorer->Score(task.shape(), *node);
  }
  if (nodes.empty()) return outcome;

  std::vector<double> total = own;
  for (const ClusterScorer* scorer : hooks.cluster_scorers) {
    if (scorer->Scores(rig.session(), task))
      scorer->AddScores(rig.session(), task, nodes, absl::MakeSpan(total));
  }
  std::vector<std::tuple<double, double, std::string>> ranked;
  for (size_t i = 0; i < nodes.size(); ++i) ranked.emplace_back(-total[i], -own[i], nodes[i]->name().str());
  return {std::get<std::string>(std::ranges::min(ranked))};
}

std::map<std::string, int> CountLackingPlainly(const Rig& rig, const Hooks& hooks, const Shape& shape,
                                               Horizon horizon) {
  std::map<std::string, int> lacking;
  for (const Node* node : rig.nodes()) {
    if (!IsOfNodeResources(FilterNode(hooks, shape, *node, horizon))) continue;
    shape.requests.ForEach([&](const ResourceName& name, Amount amount) {
      if (amount > node->Free(name, horizon)) ++lacking[std::string(name.view())];
    });
  }
  return lacking;
}

TEST_CASE("the placer chooses, and explains, as the plain computation does", "[seeded]") {
  const uint32_t seed = GENERATE(range(1U, 7U));
  const auto profile = Profile::Load(kPlacerConf).value();
  Rig rig("gang");
  rig.cluster().SetObservers(profile->hooks().observers);
  Churn churn(rig, seed, {.nodes = seed % 2 == 0 ? 6 : 150, .loads = true});
  NodeChooser chooser(profile->hooks());
  int placed = 0;
  int refused = 0;
  const Task* probe = &churn.Probe();
  for (int step = 0; step < 1200; ++step) {
    churn.Step();
    if (step % 3 == 0) probe = &churn.Probe();
    const Horizon horizon = step % 7 == 0 ? Horizon::kSoon : Horizon::kNow;
    const Outcome plain = ChoosePlainly(rig, profile->hooks(), *probe, horizon);
    NodeChooser::Choice choice = chooser.Choose(rig.session(), *probe, horizon);
    if (choice.node == nullptr && std::ranges::any_of(choice.fit_error.nodes, [](const auto& each) {
          return IsOfNodeResources(each.first);
        })) {
      chooser.CountInsufficient(rig.cluster(), choice);
      std::map<std::string, int> lacking;
      for (const auto& [refusal, nodes] : choice.fit_error.insufficient)
        lacking[std::string(refusal.resource.value_or(ResourceName::Pods()).view())] = nodes;
      REQUIRE(lacking == CountLackingPlainly(rig, profile->hooks(), probe->shape(), horizon));
    }
    std::map<std::string, int> refusals;
    for (const auto& [refusal, nodes] : choice.fit_error.nodes) refusals[Describe(refusal)] += nodes;

    CAPTURE(seed, step);
    REQUIRE((choice.node != nullptr ? choice.node->name().str() : "") == plain.node);
    REQUIRE(refusals == plain.refusals);
    ++(plain.node.empty() ? refused : placed);
  }
  CHECK(std::min(placed, refused) > 30);
}

TEST_CASE("the placer agrees with the plain computation while a gang takes node after node", "[seeded]") {
  const uint32_t seed = GENERATE(range(1U, 7U));
  const auto profile = Profile::Load(kPlacerConf).value();
  Rig rig("gang");
  rig.cluster().SetObservers(profile->hooks().observers);
  Churn churn(rig, seed, {.nodes = 60, .loads = true});
  for (int step = 0; step < 500; ++step) churn.Step();
  const PodTerm apart = {.selector = Selector{{Require("gang", Requirement::Operator::kExists)}},
                         .namespaces = {Symbol("default")},
                         .topology_key = Symbol(kHost)};
  Pod member;
  member.labels.Set(Symbol("gang"), Symbol("g"));
  member.shape.requests = {{ResourceName::Cpu(), 100}};
  member.shape.anti_affinity =
      seed % 3 == 0 ? PodTerms{.preferred = {{1, apart}}} : PodTerms{.required = {apart}};

  NodeChooser chooser(profile->hooks());
  std::vector<Task*> placed;
  size_t most = 0;
  for (int step = 0; step < 300; ++step) {
    if (step % 11 == 0) churn.Step();
    if (step % 7 == 0 && !placed.empty()) {
      rig.cluster().RemoveTask(*placed.front());
      placed.erase(placed.begin());
    }
    Task& task = rig.AddWaiting(member);
    const Outcome plain = ChoosePlainly(rig, profile->hooks(), task, Horizon::kNow);
    const NodeChooser::Choice choice = chooser.Choose(rig.session(), task, Horizon::kNow);
    std::map<std::string, int> refusals;
    for (const auto& [refusal, nodes] : choice.fit_error.nodes) refusals[Describe(refusal)] += nodes;
    CAPTURE(seed, step);
    REQUIRE((choice.node != nullptr ? choice.node->name().str() : "") == plain.node);
    REQUIRE(refusals == plain.refusals);
    if (choice.node == nullptr) continue;
    rig.Move(task, TaskState::kAllocated, plain.node);
    placed.push_back(&task);
    most = std::max(most, placed.size());
  }
  CHECK(most > 10);
}

TEST_CASE("a table of scores has each node's own score, to the last bit", "[seeded]") {
  const uint32_t seed = GENERATE(range(1U, 5U));
  const auto profile = Profile::Load(kPlacerConf).value();
  Rig rig("gang");
  Churn churn(rig, seed, {.nodes = 40, .loads = true});
  NodeTable table;
  int compared = 0;
  for (int step = 0; step < 600; ++step) {
    churn.Step();
    table.Refresh(rig.cluster());
    const Shape& shape = churn.Probe().shape();
    for (const NodeScorer* scorer : profile->hooks().node_scorers) {
      std::vector<double> scores(table.rows());
      if (!scorer->ScoreTable(shape, table, absl::MakeSpan(scores))) continue;
      for (const Node* node : rig.nodes()) {
        if (FilterNode({}, shape, *node, Horizon::kSoon)) continue;
        ++compared;
        if (scores[node->index] != scorer->Score(shape, *node)) FAIL("seed " << seed << ", step " << step);
      }
    }
  }
  CHECK(compared > 1000);
}

}  // namespace
}  // namespace basalt::rig
