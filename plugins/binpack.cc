// Prefers the node that the pod leaves fullest, so that others stay free for large pods.
//
// The score is 100 x `binpack.weight` x the weighted mean, over the listed resources that the pod asks for,
// of the fraction in use with the pod. A pod that takes a node to 3/4 of its cpu and 1/4 of its memory
// scores 50 there.

#include <algorithm>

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

class Binpack final : public Plugin, public NodeScorer {
 public:
  explicit Binpack(Arguments& arguments) : weight_(static_cast<double>(arguments.Int("binpack.weight", 1))) {
    AddResource(arguments, ResourceName::Cpu(), "binpack.cpu");
    AddResource(arguments, ResourceName::Memory(), "binpack.memory");
    const std::string listed = arguments.String("binpack.resources", "");
    for (absl::string_view name : absl::StrSplit(listed, ',', absl::SkipWhitespace())) {
      name = absl::StripAsciiWhitespace(name);
      AddResource(arguments, ResourceName(name), absl::StrCat("binpack.resources.", name));
    }
  }

  double Score(const Shape& shape, const Node& node) const override {
    double sum = 0;
    double weights = 0;
    for (const auto& [name, weight] : resources_) {
      if (shape.requests[name] == 0 || weight == 0) continue;
      const Amount used = SaturatingAdd(node.usage.Taken(name, Horizon::kSoon), shape.requests[name]);
      const Amount size = node.info.allocatable[name];
      if (used > size) return 0;
      sum += weight * static_cast<double>(used) / static_cast<double>(size);
      weights += weight;
    }
    return weights == 0 ? 0 : 100 * weight_ / weights * sum;
  }

  bool ScoreTable(const Shape& shape, const NodeTable& table, absl::Span<double> scores) const override {
    std::vector<double> sums(scores.size());
    double weights = 0;
    for (const auto& [name, weight] : resources_) {
      if (shape.requests[name] == 0 || weight == 0) continue;
      const NodeTable::Column& column = table[name];
      if (!column.exact) return false;
      AddFullness(column, static_cast<double>(shape.requests[name]), weight, absl::MakeSpan(sums));
      weights += weight;
    }
    if (weights == 0) return true;
    const double scale = 100 * weight_ / weights;
    for (size_t row = 0; row < sums.size(); ++row) scores[row] += scale * sums[row];
    return true;
  }

 private:
  struct WeightedResource {
    ResourceName name;
    double weight = 0;
  };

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
  std::vector<WeightedResource> resources_;
};

BASALT_REGISTER_PLUGIN("binpack", Binpack);

}  // namespace
}  // namespace basalt
