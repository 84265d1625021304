#include <catch2/catch.hpp>

#include "test/plugins/placement/rig.h"

namespace basalt::rig {
namespace {

using Scores = std::vector<double>;

const Labels kWebLabels = {{"app", "web"}};

Pod Asking(Resources requests) { return {.shape = {.requests = std::move(requests)}}; }

// nodeorder with one term, at weight 1.
Rig Only(const std::string& term) {
  std::vector<std::pair<std::string, std::string>> weights;
  for (const std::string name : {"leastrequested", "mostrequested", "balancedresource", "nodeaffinity",
                                 "podaffinity", "tainttoleration", "imagelocality", "podtopologyspread"}) {
    weights.emplace_back(name + ".weight", name == term ? "1" : "0");
  }
  return Rig("nodeorder", weights);
}

TEST_CASE("least and most requested average cpu and memory", "[nodeorder]") {
  const auto [term, expected] = GENERATE(table<std::string, Scores>({
      {"leastrequested", {81, 43, 81, 50, 99}},
      {"mostrequested", {18, 56, 18, 50, 0}},
  }));
  Rig rig = Only(term);
  rig.PutNodesInZones({"", "", ""});
  rig.PutNode("no-memory", {.allocatable = Amounts(4)});
  rig.PutNode("huge",
              {.allocatable = {{ResourceName::Cpu(), kUnlimited}, {ResourceName::Memory(), kUnlimited}}});
  rig.AddOn("n1", Asking(Amounts(4, 2)));
  rig.AddOn("n2", Asking(Amounts(4, 2)), TaskState::kReleasing);
  CHECK(rig.Scores(rig.AddWaiting(Asking(Amounts(2, 1)))) == expected);
}

TEST_CASE("pods that ask for nothing still spread out", "[nodeorder]") {
  Rig rig = Only("leastrequested");
  rig.PutNodesInZones({"", ""});
  const Pod modest = {.shape = {.scoring_padding = Amounts(2, 2)}};
  rig.AddOn("n0", modest);
  CHECK(rig.Scores(rig.AddWaiting(modest)) == Scores{50, 75});
}

TEST_CASE("balance rewards a pod for evening a node out", "[nodeorder]") {
  Rig rig = Only("balancedresource");
  rig.PutNodesInZones({"", ""});
  rig.PutNode("gpu", {.allocatable = Amounts(8, 8, 4)});
  rig.AddOn("n1", Asking(Amounts(0, 4)));
  rig.AddOn("gpu", Asking(Amounts(0, 0, 2)));

  CHECK(rig.Scores(rig.AddWaiting(Asking(Amounts(4)))) == Scores{62, 87, 62});
  // From 0, 0 and 1/2 (an evenness of 76) to 3/4 of each (100).
  CHECK(rig.Scores(rig.AddWaiting(Asking(Amounts(6, 6, 1))))[2] == 87);
  CHECK(rig.Scores(rig.AddWaiting({})) == Scores{0, 0, 0});
}

TEST_CASE("preferred node affinity is scaled to the best node", "[nodeorder]") {
  Rig rig = Only("nodeaffinity");
  rig.PutNodesInZones({"a", "a", "b"});
  const Pod pod = {.shape = {.preferred_nodes = {{10, {.labels = Select(kZone, "a")}},
                                                 {20, {.fields = Select("metadata.name", "n1")}},
                                                 {99, NodeTerm()}}}};
  CHECK(rig.Scores(rig.AddWaiting(pod)) == Scores{33, 100, 0});
}

TEST_CASE("soft taints deter a pod that does not tolerate them", "[nodeorder]") {
  Rig rig = Only("tainttoleration");
  const Taint old = {.key = Symbol("old"), .effect = TaintEffect::kPreferNoSchedule};
  const Taint slow = {.key = Symbol("slow"), .effect = TaintEffect::kPreferNoSchedule};
  rig.PutNode("n0", {.taints = {{.key = Symbol("hard")}}});
  rig.PutNode("n1", {.taints = {old}});
  rig.PutNode("n2", {.taints = {old, slow}});
  const Task& patient = rig.AddWaiting({.shape = {.tolerations = {{.key = old.key}}}});

  CHECK(rig.Scores(rig.AddWaiting({})) == Scores{100, 50, 0});
  CHECK(rig.Scores(patient) == Scores{100, 100, 0});
  rig.PutNode("n2");
  CHECK_FALSE(rig.As<ClusterScorer>().Scores(rig.session(), patient));
}

TEST_CASE("an image counts by its size and by how many nodes have it", "[nodeorder]") {
  Rig rig = Only("imagelocality");
  const NodeInfo::Image image = {Symbol("registry.example:5000/train:latest"), Amount{1200} << 20};
  rig.PutNode("n0", {.images = {image, image}});
  rig.PutNode("n1");
  rig.PutNode("n2");
  const Task& task = rig.AddWaiting({.shape = {.images = {Symbol("registry.example:5000/train")}}});

  CHECK(rig.Scores(task) == Scores{38, 0, 0});  // (1200 / 3 - 23) / (1000 - 23)
  rig.PutNode("n1", {.images = {image}});
  CHECK(rig.Scores(task) == Scores{79, 79, 0});
  rig.PutNode("n0");
  CHECK(rig.Scores(task) == Scores{0, 38, 0});
  for (const char* node : {"n0", "n2"}) rig.PutNode(node, {.images = {image}});
  CHECK_FALSE(rig.As<ClusterScorer>().Scores(rig.session(), task));
}

TEST_CASE("preferred pod affinity counts in both directions", "[nodeorder]") {
  Rig rig = Only("podaffinity");
  rig.PutNodesInZones({"a", "a", "b", "c"});
  rig.AddOn("n0", {.labels = {{"app", "db"}}});
  rig.AddOn("n0", {.labels = {{"app", "db"}}});
  rig.AddOn("n2", {.shape = {.anti_affinity = {.preferred = {{20, App("web", kZone)}}}}});

  CHECK(rig.Scores(rig.AddWaiting({.labels = kWebLabels})) == Scores{100, 100, 0, 100});
  const Pod wants_db = {.labels = kWebLabels, .shape = {.affinity = {.preferred = {{30, App("db", kZone)}}}}};
  CHECK(rig.Scores(rig.AddWaiting(wants_db)) == Scores{100, 100, 0, 25});
}

TEST_CASE("soft spread favours the emptiest domain", "[nodeorder]") {
  Rig rig = Only("podtopologyspread");
  rig.PutNodesInZones({"a", "a", "b", ""});
  for (const char* node : {"n0", "n0", "n1", "n2"}) rig.AddOn(node, {.labels = kWebLabels});
  const auto scores = [&](const char* key) {
    const Spread spread = {.selector = Select("app", "web"), .topology_key = Symbol(key), .required = false};
    return rig.Scores(rig.AddWaiting({.labels = kWebLabels, .shape = {.spread = {spread}}}));
  };
  CHECK(scores(kZone) == Scores{25, 25, 100, 0});  // 3 ln 4 rounds to 4, and ln 4 to 1.
  CHECK(scores(kHost) == Scores{0, 50, 50, 100});  // 2 ln 6 rounds to 4, and ln 6 to 2.
}

TEST_CASE("nodeorder adds its terms under Volcano's weights", "[nodeorder]") {
  Rig rig("nodeorder");
  rig.PutNodesInZones({"a", "b"});
  Pod pod = Asking(Amounts(4, 4));
  CHECK_FALSE(rig.As<ClusterScorer>().Scores(rig.session(), rig.AddWaiting(pod)));

  rig.PutNode("n2", {.taints = {{.key = Symbol("old"), .effect = TaintEffect::kPreferNoSchedule}}});
  pod.shape.preferred_nodes = {{1, {.labels = Select(kZone, "a")}}};
  CHECK(rig.Scores(rig.AddWaiting(pod)) == Scores{50 + 75 + 200 + 300, 50 + 75 + 300, 50 + 75});
}

TEST_CASE("binpack scores how full the pod leaves a node", "[binpack]") {
  Rig rig("binpack");
  rig.PutNodesInZones({"", "", ""});
  rig.AddOn("n1", Asking(Amounts(4)));
  rig.AddOn("n2", Asking(Amounts(7)));

  CHECK(rig.Scores(rig.AddWaiting(Asking(Amounts(2, 2)))) == Scores{25, 50, 0});
  CHECK(rig.Scores(rig.AddWaiting(Asking(Amounts(1)))) == Scores{12.5, 62.5, 100});
  CHECK(rig.Scores(rig.AddWaiting({})) == Scores{0, 0, 0});
}

TEST_CASE("binpack weighs the resources that it is told to", "[binpack]") {
  Rig rig("binpack", {{"binpack.weight", "10"},
                      {"binpack.cpu", "-5"},
                      {"binpack.memory", "0"},
                      {"binpack.resources", " nvidia.com/gpu , ,example.com/unused"},
                      {"binpack.resources.nvidia.com/gpu", "3"}});
  rig.PutNode("n0", {.allocatable = Amounts(8, 8, 4)});
  CHECK(rig.Scores(rig.AddWaiting(Asking(Amounts(2, 8, 3)))) == Scores{1000 * (0.25 + 3 * 0.75) / 4});
}

}  // namespace
}  // namespace basalt::rig
