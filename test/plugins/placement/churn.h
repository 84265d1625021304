#pragma once

#include <random>

#include "absl/strings/str_cat.h"
#include "test/plugins/placement/rig.h"

namespace basalt::rig {

// Changes a cluster at random in every way that an observer can see. Names are few, so that rules meet.
class Churn {
 public:
  // With `loads`, nodes also have sizes, images and soft taints, and pods requests, ports and node
  // preferences.
  struct Variety {
    int nodes = 7;
    bool loads = false;
  };

  Churn(Rig& rig, uint32_t seed, Variety variety) : rig_(rig), random_(seed), variety_(variety) {}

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
  using Op = Requirement::Operator;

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

  std::string NodeName() { return absl::StrCat("n", Below(variety_.nodes)); }
  const char* Value() { return Pick({"x", "y", "z"}); }
  Symbol TopologyKey() { return Symbol(Pick({kZone, kZone, kHost, "app"})); }
  TaskState SomeState() {
    using enum TaskState;
    return Pick({kBound, kBound, kAllocated, kPipelined, kReleasing, kStuckTerminating});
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

  Resources SomeAmounts(Amount most) {
    Resources amounts = Amounts(0, 0, OneIn(3) ? Below(3) : 0);
    if (!OneIn(10)) amounts.Set(ResourceName::Cpu(), 1 + Below(static_cast<int>(most * 1000)));
    if (!OneIn(10)) amounts.Set(ResourceName::Memory(), (1 + Below(static_cast<int>(most * 8))) * kGiB / 7);
    return amounts;
  }

  void AddLoad(Shape& shape) {
    // Else few pods would fit anywhere, and every one would be scored across the cluster.
    if (!OneIn(3)) shape = {.node_selector = shape.node_selector, .tolerations = shape.tolerations};
    shape.requests = SomeAmounts(Pick({1, 4, 12}));
    if (OneIn(4)) shape.scoring_padding = {{ResourceName::Cpu(), 100}};
    if (OneIn(8)) shape.host_ports = {{.port = 80}};
    if (OneIn(4)) shape.images = {Symbol(Value())};
    shape.preferred_nodes =
        Some(5, [&] { return Weighted<NodeTerm>{1 + Below(3), {{{SomeRequirement()}}}}; });
  }

  void AddSize(NodeInfo& node) {
    node.allocatable = OneIn(2) ? Amounts(8, 8, 2) : SomeAmounts(16);
    if (OneIn(400)) node.allocatable.Set(ResourceName::Memory(), kUnlimited / 3);
    if (OneIn(30)) node.taints.push_back({.key = Symbol("x"), .effect = TaintEffect::kPreferNoSchedule});
    if (OneIn(2)) node.images = {{Symbol(absl::StrCat(Value(), ":latest")), kGiB}};
    node.cordoned = OneIn(20);
  }

  Pod SomePod() {
    Pod pod = {.labels = SomeLabels(),
               .shape = {.affinity = SomeTerms(),
                         .anti_affinity = SomeTerms(),
                         .node_selector = {Some(4, [&] { return SomeRequirement(); })},
                         .tolerations = Some(3, [&] { return Toleration{.key = Symbol(Value())}; }),
                         .spread = Some(2, [&] { return SomeSpread(); })},
               .ns = Pick({"default", "default", "shop"})};
    if (variety_.loads) AddLoad(pod.shape);
    return pod;
  }

  NodeInfo SomeNode() {
    NodeInfo node = {.labels = SomeLabels(),
                     .taints = Some(4, [&] { return Taint{.key = Symbol(Value())}; })};
    if (!OneIn(8)) node.labels.Set(Symbol(kZone), Symbol(Value()));
    if (variety_.loads) AddSize(node);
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
  const Variety variety_;
  std::vector<Task*> tasks_;
  std::vector<Task*> probes_;
};

}  // namespace basalt::rig
