#include <catch2/catch.hpp>

#include "test/plugins/placement/rig.h"

namespace basalt::rig {
namespace {

using Op = Requirement::Operator;
using Texts = std::vector<std::string>;

const Labels kWeb = {{"app", "web"}};

Toleration Exists(const char* key, TaintEffect effect = TaintEffect::kAny) {
  return {.key = Symbol(key), .op = Toleration::Operator::kExists, .effect = effect};
}

Pod SpreadWeb(Spread spread = {}) {
  if (!spread.selector) spread.selector = Select("app", "web");
  spread.topology_key = Symbol(kZone);
  return {.labels = kWeb, .shape = {.spread = {std::move(spread)}}};
}

TEST_CASE("cordoned and unready nodes take only pods that tolerate that", "[predicates]") {
  Rig rig("predicates");
  rig.PutNode("fine");
  rig.PutNode("cordoned", {.cordoned = true});
  rig.PutNode("unready", {.ready = false});
  const auto takers = [&](const Toleration& toleration) {
    return rig.Takers(rig.AddWaiting({.shape = {.tolerations = {toleration}}}));
  };

  CHECK(rig.Refusals(rig.AddWaiting({})) ==
        Texts{"", "node(s) were unschedulable", "node(s) were not ready"});
  CHECK(takers(Exists("node.kubernetes.io/unschedulable")) == "fine cordoned");
  CHECK(takers(Exists("node.kubernetes.io/not-ready")) == "fine unready");
  // Admission gives this one to every pod.
  CHECK(takers(Exists("node.kubernetes.io/not-ready", TaintEffect::kNoExecute)) == "fine");
}

TEST_CASE("a hard taint needs a toleration of its key, value and effect", "[predicates]") {
  using enum Toleration::Operator;
  Rig rig("predicates");
  const Symbol key("tier");
  rig.PutNode("soft", {.taints = {{key, Symbol("5"), TaintEffect::kPreferNoSchedule}}});
  rig.PutNode("five", {.taints = {{key, Symbol("5"), TaintEffect::kNoSchedule}}});
  rig.PutNode("nine", {.taints = {{key, Symbol("9"), TaintEffect::kNoExecute}}});
  rig.PutNode("padded", {.taints = {{key, Symbol("09"), TaintEffect::kNoSchedule}}});
  const auto takers = [&](const Toleration& toleration) {
    return rig.Takers(rig.AddWaiting({.shape = {.tolerations = {toleration}}}));
  };

  CHECK(rig.Refusals(rig.AddWaiting({}))[1] == "node(s) had untolerated taint(s)");
  CHECK(takers(Exists("other")) == "soft");
  CHECK(takers(Exists("")) == "soft five nine padded");
  CHECK(takers(Exists("tier", TaintEffect::kNoExecute)) == "soft nine");
  CHECK(takers({key, kEqual, Symbol("5")}) == "soft five");
  CHECK(takers({key, kGt, Symbol("5")}) == "soft nine");
  CHECK(takers({key, kLt, Symbol("9")}) == "soft five");
}

TEST_CASE("a node must match the selector and one affinity term", "[predicates]") {
  Rig rig("predicates");
  rig.PutNode("a", {.labels = {{"disk", "ssd"}, {"cores", "8"}}});
  rig.PutNode("b", {.labels = {{"disk", "ssd"}, {"cores", "64"}}});
  rig.PutNode("c");
  const auto takers = [&](const Selector& selector, const std::vector<NodeTerm>& terms) {
    return rig.Takers(rig.AddWaiting({.shape = {.node_selector = selector, .required_nodes = terms}}));
  };
  const NodeTerm large = {.labels = {{Require("cores", Op::kGt, {"16"})}}};
  const NodeTerm named = {.fields = Select("metadata.name", "c")};

  CHECK(rig.Refusals(rig.AddWaiting({.shape = {.node_selector = Select("disk", "ssd")}})) ==
        Texts{"", "", "node(s) didn't match Pod's node affinity/selector"});
  CHECK(takers({}, {large, named}) == "b c");
  CHECK(takers(Select("disk", "ssd"), {large, named}) == "b");
  CHECK(takers({}, {{.labels = large.labels, .fields = named.fields}}).empty());
  CHECK(takers({}, {NodeTerm()}).empty());
  CHECK(takers({}, {}).empty());
}

TEST_CASE("host ports collide on port, protocol and address", "[predicates]") {
  Rig rig("predicates");
  rig.PutNodesInZones({"", "", ""});
  const auto port = [](const char* ip, const char* protocol, int32_t number) {
    return Pod{.shape = {.host_ports = {{Symbol(ip), Symbol(protocol), number}}}};
  };
  rig.AddOn("n0", port("", "TCP", 80));
  rig.AddOn("n1", port("10.0.0.1", "TCP", 80));

  CHECK(rig.Refusals(rig.AddWaiting(port("", "TCP", 80)))[1] ==
        "node(s) didn't have free ports for the requested pod ports");
  CHECK(rig.Takers(rig.AddWaiting(port("10.0.0.1", "TCP", 80))) == "n2");
  CHECK(rig.Takers(rig.AddWaiting(port("10.0.0.2", "TCP", 80))) == "n1 n2");
  CHECK(rig.Takers(rig.AddWaiting(port("", "UDP", 80))) == "n0 n1 n2");
  CHECK(rig.Takers(rig.AddWaiting(port("", "TCP", 81))) == "n0 n1 n2");
}

TEST_CASE("a conflict ends soon only with a task that is leaving", "[predicates]") {
  const Pod solitary = {.labels = kWeb, .shape = {.anti_affinity = {.required = {App("web", kHost)}}}};
  const Pod listener = {.shape = {.host_ports = {{.protocol = Symbol("TCP"), .port = 80}}}};
  const Pod web = {.labels = kWeb};

  for (const auto& [resident, newcomer] : {std::pair(listener, listener), {solitary, web}, {web, solitary}}) {
    Rig rig("predicates");
    for (const auto& [node, state] : {std::pair("bound", TaskState::kBound),
                                      {"leaving", TaskState::kReleasing},
                                      {"stuck", TaskState::kStuckTerminating},
                                      {"held", TaskState::kPipelined}}) {
      rig.PutNode(node);
      rig.AddOn(node, resident, state);
    }
    rig.PutNode("empty");
    const Task& task = rig.AddWaiting(newcomer);
    CHECK(rig.Takers(task, Horizon::kNow) == "empty");
    CHECK(rig.Takers(task, Horizon::kSoon) == "leaving empty");
  }
}

TEST_CASE("anti-affinity holds both ways across a domain", "[predicates]") {
  Rig rig("predicates");
  rig.PutNodesInZones({"a", "a", "b", ""});
  rig.AddOn("n0", {.labels = kWeb});
  rig.AddOn("n2", {.shape = {.anti_affinity = {.required = {App("batch", kZone)}}}});
  Pod batch = {.labels = {{"app", "batch"}}, .shape = {.anti_affinity = {.required = {App("web", kZone)}}}};

  const std::string own = "node(s) didn't match pod anti-affinity rules";
  CHECK(rig.Refusals(rig.AddWaiting(batch)) ==
        Texts{own, own, "node(s) didn't satisfy existing pods anti-affinity rules", ""});
  batch.ns = "elsewhere";
  CHECK(rig.Takers(rig.AddWaiting(batch)) == "n2 n3");
}

TEST_CASE("a namespace selector follows the namespace's labels", "[predicates]") {
  Rig rig("predicates");
  rig.PutNodesInZones({"a", "b"});
  rig.AddOn("n1", {.labels = kWeb, .ns = "shop"});
  PodTerm term = App("web", kZone);
  term.namespace_selector = Select("team", "sales");
  const Task& task = rig.AddWaiting({.shape = {.affinity = {.required = {term}}}});

  CHECK(rig.Refusals(task)[1] == "node(s) didn't match pod affinity rules");
  rig.cluster().SetNamespaceLabels(Symbol("shop"), {{"team", "sales"}});
  CHECK(rig.Takers(task) == "n1");
}

TEST_CASE("affinity needs one pod that every term selects, at the right time", "[predicates]") {
  Rig rig("predicates");
  rig.PutNodesInZones({"a", "b", "c", "d"});
  PodTerm primary = App("web", kZone);
  primary.selector = Select("rank", "primary");
  const Labels both = {{"app", "web"}, {"rank", "primary"}};
  rig.AddOn("n0", {.labels = kWeb});
  rig.AddOn("n0", {.labels = {{"rank", "primary"}}});
  rig.AddOn("n1", {.labels = both});
  rig.AddOn("n2", {.labels = both}, TaskState::kReleasing);
  rig.AddOn("n3", {.labels = both}, TaskState::kPipelined);

  const Task& task = rig.AddWaiting({.shape = {.affinity = {.required = {App("web", kZone), primary}}}});
  CHECK(rig.Takers(task, Horizon::kNow) == "n1 n2");
  CHECK(rig.Takers(task, Horizon::kSoon) == "n1 n3");
}

TEST_CASE("the first of a group that wants its own kind chooses the domain", "[predicates]") {
  Rig rig("predicates");
  rig.PutNodesInZones({"a", "b", "b", ""});
  const Pod sociable = {.labels = kWeb, .shape = {.affinity = {.required = {App("web", kZone)}}}};
  Task& first = rig.AddWaiting(sociable);
  const Task& second = rig.AddWaiting(sociable);
  CHECK(rig.Takers(first) == "n0 n1 n2");

  rig.Move(first, GENERATE(TaskState::kAllocated, TaskState::kPipelined), "n1");
  CHECK(rig.Takers(second, Horizon::kNow) == "n1 n2");
  CHECK(rig.Takers(second, Horizon::kSoon) == "n1 n2");

  rig.Move(first, TaskState::kWaiting);
  CHECK(rig.Takers(second) == "n0 n1 n2");
}

TEST_CASE("spread limits a domain's lead over the emptiest", "[predicates]") {
  Rig rig("predicates");
  rig.PutNodesInZones({"a", "b", "c", ""});
  for (const char* node : {"n0", "n0", "n1", "n2"}) rig.AddOn(node, {.labels = kWeb});
  const std::string skewed = "node(s) didn't match pod topology spread constraints";

  CHECK(rig.Refusals(rig.AddWaiting(SpreadWeb())) ==
        Texts{skewed, "", "", skewed + " (missing required label)"});
  CHECK(rig.Takers(rig.AddWaiting(SpreadWeb({.max_skew = 2}))) == "n0 n1 n2");
  CHECK(rig.Takers(rig.AddWaiting(SpreadWeb({.max_skew = 2, .min_domains = 4}))) == "n1 n2");
  CHECK(rig.Takers(rig.AddWaiting(SpreadWeb({.required = false}))) == "n0 n1 n2 n3");
  CHECK(rig.Takers(rig.AddWaiting(SpreadWeb({.selector = Selector()}))) == "n0 n1 n2");

  SECTION("a pod that the selector does not match adds nothing") {
    CHECK(rig.Takers(rig.AddWaiting({.shape = SpreadWeb().shape})) == "n0 n1 n2");
  }
  SECTION("terminating pods and other namespaces do not count, and held room does") {
    rig.AddOn("n1", {.labels = kWeb}, TaskState::kReleasing);
    rig.AddOn("n1", {.labels = kWeb}, TaskState::kStuckTerminating);
    rig.AddOn("n1", {.labels = kWeb, .ns = "elsewhere"});
    rig.AddOn("n2", {.labels = kWeb}, TaskState::kPipelined);
    CHECK(rig.Takers(rig.AddWaiting(SpreadWeb())) == "n1");
  }
}

TEST_CASE("spread's policies say whether a domain that the pod cannot use counts", "[predicates]") {
  Rig rig("predicates");
  rig.PutNode("used", {.labels = {{kZone, "a"}, {"disk", "ssd"}}});
  rig.AddOn("used", {.labels = kWeb});
  const auto takers = [&](const Spread& spread) {
    Pod pod = SpreadWeb(spread);
    pod.shape.node_selector = Select("disk", "ssd");
    return rig.Takers(rig.AddWaiting(pod));
  };

  SECTION("node affinity is honoured by default") {
    rig.PutNode("slow", {.labels = {{kZone, "b"}}});
    CHECK(takers({}) == "used");
    CHECK(takers({.honor_node_affinity = false}).empty());
  }
  SECTION("taints are ignored by default") {
    rig.PutNode("tainted", {.labels = {{kZone, "b"}, {"disk", "ssd"}}, .taints = {{.key = Symbol("busy")}}});
    CHECK(takers({}).empty());
    CHECK(takers({.honor_taints = true}) == "used");
  }
}

TEST_CASE("each predicate has its switch", "[predicates]") {
  const std::vector<HostPort> port = {{.port = 80}};
  const auto [key, shape] = GENERATE_REF(table<std::string, Shape>({
      {"predicate.NodeAffinityEnable", {.node_selector = Select("a", "b"), .tolerations = {Exists("")}}},
      {"predicate.TaintTolerationEnable", {}},
      {"predicate.NodePortsEnable", {.host_ports = port, .tolerations = {Exists("")}}},
      {"predicate.PodAffinityEnable",
       {.affinity = {.required = {App("db", kHost)}}, .tolerations = {Exists("")}}},
      {"predicate.PodTopologySpreadEnable",
       {.tolerations = {Exists("")}, .spread = SpreadWeb().shape.spread}},
  }));
  for (const bool enabled : {true, false}) {
    Rig rig("predicates", {{key, enabled ? "true" : "false"}});
    rig.PutNode("n0", {.taints = {{.key = Symbol("busy")}}});
    rig.AddOn("n0", {.shape = {.host_ports = port}});
    CHECK(rig.Takers(rig.AddWaiting({.shape = shape})) == (enabled ? "" : "n0"));
  }
}

TEST_CASE("a pod that no rule about other pods concerns needs no test", "[predicates]") {
  Rig rig("predicates");
  rig.PutNodesInZones({"a"});
  rig.AddOn("n0", {.shape = {.anti_affinity = {.required = {App("batch", kZone)}}}});
  const Task& task = rig.AddWaiting({.labels = kWeb});
  CHECK(rig.As<ClusterFilter>().PrepareFilter(rig.session(), task, Horizon::kNow) == nullptr);
}

}  // namespace
}  // namespace basalt::rig
