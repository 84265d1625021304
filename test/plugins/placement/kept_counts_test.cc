#include <catch2/catch.hpp>
#include <random>

#include "absl/strings/str_cat.h"
#include "plugins/constraints/pod_census.h"
#include "test/plugins/placement/plain_rules.h"
#include "test/plugins/placement/rig.h"

namespace basalt::rig {
namespace {

using Op = Requirement::Operator;

// Changes a cluster at random in every way that an observer can see. Names are few, so that rules meet.
class Churn {
 public:
  Churn(Rig& rig, uint32_t seed) : rig_(rig), random_(seed) {}

  void Step() {
    const int kind = Below(10);
    if (kind < 2) return rig_.PutNode(NodeName(), SomeNode());
    if (kind < 3 && OneIn(2)) return RemoveNode();
    if (kind < 3) return rig_.cluster().SetNamespaceLabels(Symbol(Pick({"default", "shop"})), SomeLabels());
    if (tasks_.size() < kResidents) return tasks_.push_back(&rig_.AddOn(NodeName(), SomePod(), SomeState()));

    const auto task = tasks_.begin() + Below(kResidents);
    if (kind < 6) return rig_.Move(**task, SomeState(), NodeName());
    if (kind < 7) return Relabel(**task);
    rig_.cluster().RemoveTask(**task);
    tasks_.erase(task);
  }

  // Half are seen before, so that counts are both made afresh and kept across changes.
  const Task& Probe() {
    if (probes_.empty() || OneIn(2)) return *probes_.emplace_back(&rig_.AddWaiting(SomePod()));
    return *probes_[Below(static_cast<int>(probes_.size()))];
  }

 private:
  static constexpr size_t kResidents = 12;

  int Below(int limit) { return static_cast<int>(random_() % limit); }
  bool OneIn(int odds) { return Below(odds) == 0; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(static_cast<int>(choices.size()))];
  }
  template <typename Make>
  auto Some(int odds, Make make) {
    std::vector<decltype(make())> items;
    while (items.size() < 3 && OneIn(odds)) items.push_back(make());
    return items;
  }

  std::string NodeName() { return absl::StrCat("n", Below(7)); }
  const char* Value() { return Pick({"x", "y", "z"}); }
  Symbol TopologyKey() { return Symbol(Pick({kZone, kZone, kHost, "app"})); }
  TaskState SomeState() {
    using enum TaskState;
    return Pick({kBound, kBound, kPlaced, kHeld, kLeaving, kStuck});
  }

  Labels SomeLabels() {
    Labels labels;
    for (const char* key : {"app", "job"}) {
      if (!OneIn(4)) labels.Set(Symbol(key), Symbol(Value()));
    }
    return labels;
  }

  Requirement SomeRequirement() {
    const Op op = Pick({Op::kIn, Op::kIn, Op::kIn, Op::kNotIn, Op::kExists, Op::kDoesNotExist});
    Requirement requirement = Require(Pick({"app", "job"}), op);
    if (op != Op::kIn && op != Op::kNotIn) return requirement;
    for (int count = 1 + Below(2); count > 0; --count) requirement.values.emplace_back(Value());
    return requirement;
  }

  std::optional<Selector> SomeSelector() {
    if (OneIn(20)) return std::nullopt;
    Selector selector = {Some(4, [&] { return SomeRequirement(); })};
    if (!OneIn(10)) selector.requirements.push_back(SomeRequirement());
    return selector;
  }

  PodTerm SomeTerm() {
    return {.selector = SomeSelector(),
            .namespaces = {Symbol(Pick({"default", "default", "shop"}))},
            .namespace_selector = OneIn(3) ? SomeSelector() : std::nullopt,
            .topology_key = TopologyKey()};
  }

  PodTerms SomeTerms() {
    return {.required = Some(4, [&] { return SomeTerm(); }),
            .preferred = Some(4, [&] { return Weighted<PodTerm>{1 + Below(3), SomeTerm()}; })};
  }

  Spread SomeSpread() {
    return {.selector = SomeSelector(),
            .topology_key = TopologyKey(),
            .max_skew = Pick({1, 1, 2}),
            .min_domains = Pick({1, 1, 3}),
            .required = OneIn(2),
            .honor_node_affinity = OneIn(2),
            .honor_taints = OneIn(2)};
  }

  Pod SomePod() {
    return {.labels = SomeLabels(),
            .shape = {.affinity = SomeTerms(),
                      .anti_affinity = SomeTerms(),
                      .node_selector = {Some(4, [&] { return SomeRequirement(); })},
                      .tolerations = Some(3, [&] { return Toleration{.key = Symbol(Value())}; }),
                      .spread = Some(2, [&] { return SomeSpread(); })},
            .ns = Pick({"default", "default", "shop"})};
  }

  NodeInfo SomeNode() {
    NodeInfo node = {.labels = SomeLabels(),
                     .taints = Some(4, [&] { return Taint{.key = Symbol(Value())}; })};
    if (!OneIn(8)) node.labels.Set(Symbol(kZone), Symbol(Value()));
    return node;
  }

  void RemoveNode() {
    Node& node = rig_.cluster().EnsureNode(Symbol(NodeName()));
    rig_.cluster().RemoveNode(node);
    rig_.cluster().Prune(node);
  }

  void Relabel(const Task& task) {
    PodInfo pod = task.pod;
    pod.labels = SomeLabels();
    rig_.cluster().PutTask(std::move(pod));
  }

  Rig& rig_;
  std::mt19937 random_;
  std::vector<Task*> tasks_;
  std::vector<Task*> probes_;
};

// Enough for the kept counts to be swept several times.
constexpr int kSteps = 2000;

TEST_CASE("kept counts filter as the plain computation does", "[predicates][seeded]") {
  const uint32_t seed = GENERATE(range(1U, 6U));
  Rig rig("predicates",
          {{"predicate.NodeAffinityEnable", "false"}, {"predicate.TaintTolerationEnable", "false"}});
  Churn churn(rig, seed);
  int allowed = 0;
  int refused = 0;
  for (int step = 0; step < kSteps; ++step) {
    churn.Step();
    const Task& probe = churn.Probe();
    const Horizon horizon = step % 2 == 0 ? Horizon::kNow : Horizon::kSoon;
    std::vector<bool> kept;
    for (const std::string& refusal : rig.Refusals(probe, horizon)) kept.push_back(refusal.empty());
    std::vector<bool> plain;
    for (const Node* node : rig.nodes()) {
      plain.push_back(PlainlyAllowed(rig.cluster(), probe.pod, *node, horizon));
      ++(plain.back() ? allowed : refused);
    }
    CAPTURE(seed, step);
    REQUIRE(kept == plain);
  }
  CHECK(std::min(allowed, refused) > kSteps);
}

TEST_CASE("kept counts score as the plain computation does", "[nodeorder][seeded]") {
  const uint32_t seed = GENERATE(range(1U, 6U));
  Rig rig(
      "nodeorder",
      {{"leastrequested.weight", "0"}, {"podaffinity.weight", "1000"}, {"podtopologyspread.weight", "1"}});
  Churn churn(rig, seed);
  for (int step = 0; step < kSteps; ++step) {
    churn.Step();
    const Task& probe = churn.Probe();
    const std::vector<const Node*> nodes = rig.nodes();
    if (nodes.empty()) continue;
    const std::vector<double> affinity = PlainAffinityScores(rig.cluster(), probe.pod, nodes);
    std::vector<double> plain = PlainSpreadScores(rig.cluster(), probe.pod, nodes);
    for (size_t i = 0; i < nodes.size(); ++i) plain[i] += 1000 * affinity[i];
    CAPTURE(seed, step);
    REQUIRE(rig.Scores(probe) == plain);
  }
}

TEST_CASE("counts that are no longer asked for are forgotten", "[predicates]") {
  const Cluster cluster;
  PodCensus census;
  const PodQuery regular = PodQuery::Of(App("regular", kZone));
  const auto first_answer = census.Count(cluster, regular);
  for (int job = 0; job < 10'000; ++job) {
    census.Count(cluster, PodQuery::Of(App(absl::StrCat("job-", job).c_str(), kZone)));
    census.Count(cluster, regular);
  }
  CHECK(census.kept_queries() < 1000);
  CHECK(census.Count(cluster, regular) == first_answer);
}

}  // namespace
}  // namespace basalt::rig
