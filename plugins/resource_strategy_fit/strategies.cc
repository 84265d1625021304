#include "plugins/resource_strategy_fit/strategies.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"

namespace basalt {
namespace {

constexpr const char* kSpreading = "LeastAllocated";
constexpr const char* kPacking = "MostAllocated";

const Symbol& TypeKey() {
  static const Symbol kKey("volcano.sh/resource-strategy-scoring-type");
  return kKey;
}

// A flat JSON object is YAML too.
std::optional<std::map<std::string, int>> ParseWeights(const std::string& text) {
  try {
    return YAML::Load(text).as<std::map<std::string, int>>();
  } catch (const YAML::Exception&) {
    return std::nullopt;
  }
}

}  // namespace

Strategies Strategies::ForCpuAndMemory(bool packs) {
  Strategies strategies;
  for (const char* name : {"cpu", "memory"}) strategies.Add(name, packs, 1);
  return strategies;
}

Strategies Strategies::Read(Arguments& resources) {
  if (resources.Keys().empty()) return ForCpuAndMemory(/*packs=*/false);
  Strategies strategies;
  for (const std::string& pattern : resources.Keys()) {
    Arguments& strategy = resources.Map(pattern);
    const bool packs = strategy.Choice("type", {kSpreading, kPacking}) == 1;
    const int64_t weight = strategy.Int("weight", 1);
    if (weight <= 0) strategy.Warn("weight", "a weight below 1 counts as 1");
    if (const size_t star = pattern.find('*'); star != std::string::npos && star + 1 != pattern.size()) {
      resources.Warn(pattern, "\"*\" matches only at the end of a name, so this matches nothing");
    }
    strategies.Add(pattern, packs, static_cast<double>(std::max<int64_t>(weight, 1)));
  }
  return strategies;
}

bool Strategies::AreSetBy(const PodInfo& pod) { return pod.annotations.Find(TypeKey()) != nullptr; }

absl::StatusOr<Strategies> Strategies::Of(const PodInfo& pod) {
  static const Symbol kWeightsKey("volcano.sh/resource-strategy-weight");
  const absl::string_view type = pod.annotations.Find(TypeKey())->view();
  if (type != kSpreading && type != kPacking) {
    return absl::InvalidArgumentError(
        absl::StrCat(TypeKey().view(), ": ", Quote(type), " is neither ", kSpreading, " nor ", kPacking));
  }
  const Symbol* text = pod.annotations.Find(kWeightsKey);
  if (text == nullptr) return ForCpuAndMemory(type == kPacking);

  const auto weights = ParseWeights(text->str());
  if (!weights || std::ranges::any_of(*weights, [](const auto& entry) { return entry.second < 0; })) {
    return absl::InvalidArgumentError(
        absl::StrCat(kWeightsKey.view(), ": ", Quote(text->view()),
                     " is not a JSON map from resources to whole numbers of 0 or more"));
  }
  Strategies strategies;
  for (const auto& [pattern, weight] : *weights) strategies.Add(pattern, type == kPacking, weight);
  return strategies;
}

void Strategies::Add(std::string pattern, bool packs, double weight) {
  const bool is_prefix = absl::EndsWith(pattern, "*");
  if (is_prefix) pattern.pop_back();
  const Strategy strategy{std::move(pattern), is_prefix, packs, weight};
  const auto precedence = [](const Strategy& each) {
    return std::pair(each.is_prefix, -std::ssize(each.name));
  };
  strategies_.insert(std::ranges::upper_bound(strategies_, precedence(strategy), {}, precedence), strategy);
}

double Strategies::Score(const Shape& shape, const Node& node) const {
  double sum = 0;
  double weights = 0;
  shape.requests.ForEach([&](const ResourceName& resource, Amount amount) {
    const auto strategy = std::ranges::find_if(strategies_, [name = resource.view()](const Strategy& each) {
      return each.is_prefix ? absl::StartsWith(name, each.name) : name == each.name;
    });
    const auto size = static_cast<double>(node.info.allocatable[resource]);
    if (strategy == strategies_.end() || size <= 0) return;
    const auto taken = static_cast<double>(SaturatingAdd(node.usage.Taken(resource, Horizon::kSoon), amount));
    const double used = std::min(1.0, taken / size);
    // Whole millionths, so that the order of the resources cannot matter.
    sum += strategy->weight * std::round(1e6 * (strategy->packs ? used : 1 - used));
    weights += strategy->weight;
  });
  return weights == 0 ? 0 : sum / weights / 1e4;
}

}  // namespace basalt
