// Where the tree of network domains comes from.

#include "scheduler/topology/network.h"

#include <catch2/catch.hpp>

#include "absl/strings/str_join.h"
#include "test/scenario/racks.h"

namespace basalt::test {
namespace {

HyperNodeInfo::Member Child(absl::string_view name) { return {.is_hyper_node = true, .name = Symbol(name)}; }

HyperNodeInfo HyperNode(absl::string_view name, int tier, std::vector<HyperNodeInfo::Member> members) {
  return {.name = Symbol(name), .tier = tier, .members = std::move(members)};
}

// As in `(b=2(r=1(n0 n1)))`: each domain with its tier and what is in it.
std::string DrawTree(const Cluster& cluster, const topology::Tree& tree,
                     topology::DomainId id = topology::kRoot) {
  if (tree.empty()) return "";
  std::vector<std::string> inside;
  for (const topology::DomainId child : tree[id].children) inside.push_back(DrawTree(cluster, tree, child));
  if (tree[id].is_leaf())
    ForEachNode(cluster, &tree[id].nodes,
                [&inside](const Node& node) { inside.push_back(node.name().str()); });
  const std::string text = absl::StrJoin(inside, " ");
  return tree[id].is_rest || id == topology::kRoot
             ? text
             : absl::StrCat(tree[id].name.view(), "=", tree[id].tier, "(", text, ")");
}

class Networked : public TestCluster {
 public:
  explicit Networked(topology::Levels levels = {}) : network({.levels = std::move(levels)}) {}

  std::string Draw() { return DrawTree(cache().cluster(), network.Refresh(cache().cluster())); }

  void Discover(absl::string_view text) {
    Store<ConfigMaps>(ConfigMapInfo{Symbol("volcano-system"),
                                    Symbol("volcano-controller-configmap"),
                                    {{"volcano-controller.conf", text}}});
  }

  topology::Network network;
};

constexpr absl::string_view kDiscovery = R"(networkTopologyDiscovery:
- {source: ufm, enabled: false}
- source: label
  enabled: true
  config: {networkTopologyTypes: {a: [{nodeLabel: row}, {nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}})";

}  // namespace

TEST_CASE("HyperNodes select by name, pattern and label, and follow their nodes") {
  Networked cluster;
  for (const char* name : {"n0", "n1", "n2", "n3"}) cluster.Add(GpuNode(name));
  const Selector in_c = {{{.key = Symbol("rack"), .values = {Symbol("c")}}}};
  for (const HyperNodeInfo& each :
       {HyperNode("a", 1, {{.name = Symbol("n0")}}), HyperNode("b", 1, {{.pattern = "[1-2]$"}}),
        HyperNode("c", 1, {{.selector = in_c}}), HyperNode("s", 2, {Child("a"), Child("c")})})
    cluster.Store<HyperNodes>(each);
  CHECK(cluster.Draw() == "b=1(n1 n2) s=2(a=1(n0)) n3");
  cluster.Add(GpuNode("n3").Label("rack", "c"));
  cluster.RemoveNode("n1");
  CHECK(cluster.Draw() == "b=1(n2) s=2(a=1(n0) c=1(n3))");
  cluster.Add(GpuNode("n3"));
  CHECK(cluster.Draw() == "b=1(n2) s=2(a=1(n0)) n3");
}

TEST_CASE("a faulty member of a HyperNode is left out, and nothing else is") {
  Networked cluster;
  for (const char* name : {"n0", "n1"}) cluster.Add(GpuNode(name));
  for (const HyperNodeInfo& each :
       {HyperNode("a", 1, {{.name = Symbol("n0")}, Child("s")}), HyperNode("b", 1, {{.pattern = "n"}}),
        HyperNode("c", 1, {{.pattern = "("}}), HyperNode("s", 2, {Child("a"), Child("gone")}),
        HyperNode("t", 2, {Child("a"), Child("b")})})
    cluster.Store<HyperNodes>(each);
  CHECK(cluster.Draw() == "s=2(a=1(n0)) t=2(b=1(n1))");

  topology::HyperNodeReader reader;
  reader.Refresh(cluster.cache().cluster());
  const auto findings = reader.Read(cluster.cache().cluster()).findings;
  const auto fault = [&findings](const char* name) { return findings.at(Symbol(name)).fault; };
  CHECK(fault("a") == R"(spec.members[1]: HyperNode "s" has tier 2, which is not below 1)");
  CHECK(fault("b") == R"(spec.members: node "n0" is in HyperNode "a" already)");
  CHECK_THAT(fault("c"), Contains("does not compile"));
  CHECK(fault("s") == R"(spec.members[1]: HyperNode "gone" does not exist)");
  CHECK(fault("t") == R"(spec.members[0]: HyperNode "a" is in "s" already)");
  CHECK(findings.at(Symbol("t")).nodes == 1);
}

TEST_CASE("a label's value need only be unique within its parent") {
  const bool by_argument = GENERATE(true, false);
  Networked cluster(by_argument ? topology::Levels{Symbol("row"), Symbol("rack")} : topology::Levels());
  cluster.Add(GpuNode("n0").Label("row", "x").Label("rack", "r"));
  cluster.Add(GpuNode("n1").Label("row", "y").Label("rack", "r"));
  cluster.Add(GpuNode("n2").Label("row", "y"));
  if (!by_argument) {
    CHECK(cluster.Draw().empty());
    cluster.Discover(kDiscovery);
    cluster.Store<HyperNodes>(
        HyperNodeInfo{.name = Symbol("stale"), .members = {{.name = Symbol("n0")}}, .from_labels = true});
  }
  CHECK(cluster.Draw() == "x=2(r=1(n0)) y=2(r=1(n1) n2)");
}

TEST_CASE("a faulty discovery ConfigMap gives no tree, and says why") {
  Networked cluster;
  AddRacks(cluster, {1});
  cluster.Discover(GENERATE(
      "networkTopologyDiscovery: [",
      "networkTopologyDiscovery: [{source: label, enabled: true, config: {networkTopologyTypes: {a: 3}}}]"));
  CHECK(cluster.Draw().empty());
  CHECK_THAT(cluster.network.fault(), Contains("volcano-controller-configmap is faulty"));
}

TEST_CASE("a stray label of another family changes nothing") {
  Networked cluster;
  constexpr const char* kKey = "cloud.google.com/gce-topology-block";
  cluster.Add(GpuNode("n0").Label(kKey, "b").Label(kRackKey, "stray"));
  cluster.Add(GpuNode("n1").Label(kKey, "b"));
  CHECK(cluster.Draw() == "b=1(n0 n1)");
}

TEST_CASE("levels that no node has are named") {
  Networked cluster({Symbol("rakc")});
  cluster.Add(GpuNode("n0").Label("rack", "a"));
  CHECK(cluster.Draw().empty());
  CHECK(cluster.network.fault() == "no node has any of the labels rakc");
}

TEST_CASE("an NVLink clique joins the switch levels only where it nests") {
  Networked cluster;
  const auto add = [&cluster](const std::vector<std::string>& cliques) {
    for (size_t index = 0; index < cliques.size(); ++index) {
      cluster.Add(GpuNode(absl::StrCat("n", index))
                      .Label(kRackKey, index < 2 ? "a" : "b")
                      .Label("nvidia.com/gpu.clique", cliques[index]));
    }
  };
  add({"p", "q", "r", "r"});
  CHECK(cluster.Draw() == "a=2(p=1(n0) q=1(n1)) b=2(r=1(n2 n3))");
  add({"p", "p", "p", "p"});
  CHECK(cluster.Draw() == "p=2(a=1(n0 n1) b=1(n2 n3))");
  add({"p", "q", "q", "r"});
  CHECK(cluster.Draw() == "a=1(n0 n1) b=1(n2 n3)");
}

}  // namespace basalt::test
