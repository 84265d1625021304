// Prefers the node that the pod leaves fullest, so that others stay free for large pods.
//
// The score is 100 x `binpack.weight` x the weighted mean, over the listed resources that the pod asks for,
// of the fraction in use with the pod. A pod that takes a node to 3/4 of its cpu and 1/4 of its memory
// scores 50 there.
//
// With no `binpack.resources`, the extended resources that a pod asks for take the place of cpu and memory.
// Each counts 1 more on a node where some of it is in use, which outweighs what `nodeorder` gives an empty
// node, but not a pod's own preferences. And a pod without accelerators loses on a node that has some.

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/session/nodes/node_table.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

BASALT_OVER_COLUMNS void AddFullness(const NodeTable::Column& column, double request, double weight,
                                     absl::Span<double> sums) {
  for (size_t row = 0; row < sums.size(); ++row) {
    const double size = column.size[row];
    sums[row] += weight * (column.used[row] + request) / (size > 1 ? size : 1);
  }
}

BASALT_OVER_COLUMNS void AddInUse(const NodeTable::Column& column, absl::Span<double> sums) {
  for (size_t row = 0; row < sums.size(); ++row) sums[row] += column.used[row] > 0 ? 1 : 0;
}

class Binpack final : public Plugin, public NodeScorer {
 public:
  explicit Binpack(Arguments& arguments) : weight_(static_cast<double>(arguments.Int("binpack.weight", 1))) {
    AddResource(arguments, ResourceName::Cpu(), "binpack.cpu");
    AddResource(arguments, ResourceName::Memory(), "binpack.memory");
    const std::string listed = arguments.String("binpack.resources", "");
    packs_extended_ = absl::StripAsciiWhitespace(listed).empty();
    for (absl::string_view name : absl::StrSplit(listed, ',', absl::SkipWhitespace())) {
      name = absl::StripAsciiWhitespace(name);
      AddResource(arguments, ResourceName(name), absl::StrCat("binpack.resources.", name));
    }
  }

  double Score(const Shape& shape, const Node& node) const override {
    const WeightedResources extended = ExtendedIn(shape);
    double sum = 0;
    double weights = 0;
    for (const auto& [name, weight] : extended.empty() ? resources_ : extended) {
      if (shape.requests[name] == 0 || weight == 0) continue;
      const Amount taken = node.usage.Taken(name, Horizon::kSoon);
      const Amount used = SaturatingAdd(taken, shape.requests[name]);
      const Amount size = node.info.allocatable[name];
      if (used > size) return 0;
      sum += weight * static_cast<double>(used) / static_cast<double>(size);
      if (!extended.empty() && taken > 0) sum += 1;
      weights += weight;
    }
    return Scale(weights) * sum - (node.has_accelerators ? Penalty(shape) : 0);
  }

  bool ScoreTable(const Shape& shape, const NodeTable& table, absl::Span<double> scores) const override {
    const WeightedResources extended = ExtendedIn(shape);
    std::vector<double> sums(scores.size());
    double weights = 0;
    for (const auto& [name, weight] : extended.empty() ? resources_ : extended) {
      if (shape.requests[name] == 0 || weight == 0) continue;
      const NodeTable::Column& column = table[name];
      if (!column.exact) return false;
      AddFullness(column, static_cast<double>(shape.requests[name]), weight, absl::MakeSpan(sums));
      if (!extended.empty()) AddInUse(column, absl::MakeSpan(sums));
      weights += weight;
    }
    const double scale = Scale(weights);
    const double penalty = Penalty(shape);
    const std::vector<double>& has_accelerators = table.has_accelerators();
    for (size_t row = 0; row < sums.size(); ++row)
      scores[row] += scale * sums[row] - penalty * has_accelerators[row];
    return true;
  }

 private:
  struct WeightedResource {
    ResourceName name;
    double weight = 0;
  };
  using WeightedResources = absl::InlinedVector<WeightedResource, 2>;

  double Scale(double weights) const { return weights == 0 ? 0 : 100 * weight_ / weights; }

  // For a node with accelerators. It is more than fullness can make up for.
  double Penalty(const Shape& shape) const {
    return packs_extended_ && !HasAccelerators(shape.requests) ? 150 * weight_ : 0;
  }

  // By name, so that every process adds them up alike.
  WeightedResources ExtendedIn(const Shape& shape) const {
    WeightedResources extended;
    shape.requests.ForEach([&](const ResourceName& name, Amount /*amount*/) {
      if (packs_extended_ && IsExtended(name)) extended.push_back({name, 1});
    });
    std::ranges::sort(extended, {}, [](const WeightedResource& each) { return each.name.view(); });
    return extended;
  }

  void AddResource(Arguments& arguments, const ResourceName& name, absl::string_view key) {
    if (std::ranges::find(resources_, name, &WeightedResource::name) != resources_.end()) return;
    int64_t weight = arguments.Int(key, 1);
    if (weight < 0) {
      arguments.Warn(key, "a negative weight counts as 1");
      weight = 1;
    }
    resources_.push_back({name, static_cast<double>(weight)});
  }

  const double weight_;
  WeightedResources resources_;
  bool packs_extended_ = false;
};

BASALT_REGISTER_PLUGIN("binpack", Binpack);

}  // namespace
}  // namespace basalt
