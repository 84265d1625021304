#include "plugins/resource_strategy_fit/scarce_resources.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace basalt {
namespace {

std::vector<ResourceName> ListedResources(Arguments& arguments) {
  std::vector<ResourceName> names;
  const std::string listed = arguments.String("resources", "");
  for (const absl::string_view name : absl::StrSplit(listed, ',', absl::SkipWhitespace()))
    names.emplace_back(absl::StripAsciiWhitespace(name));
  return names;
}

double NotNegative(Arguments& arguments, absl::string_view key) {
  const double value = arguments.Number(key, 1);
  if (value < 0) arguments.Warn(key, "a negative number counts as 1");
  return value < 0 ? 1 : value;
}

class ScarceResourceAvoidance final : public Plugin, public NodeScorer {
 public:
  explicit ScarceResourceAvoidance(Arguments& arguments) : weight_(NotNegative(arguments, "weight")) {
    Arguments& weights = arguments.Map("resourceWeight");
    for (const ResourceName& name : ListedResources(arguments))
      scarce_.emplace_back(name, NotNegative(weights, name.view()));
  }

  double Score(const Shape& /*shape*/, const Node& node) const override {
    double absent = 0;
    double all = 0;
    for (const auto& [name, weight] : scarce_) {
      all += weight;
      if (node.info.allocatable[name] == 0) absent += weight;
    }
    return all == 0 ? 0 : 100 * weight_ * absent / all;
  }

 private:
  const double weight_;
  std::vector<std::pair<ResourceName, double>> scarce_;
};

// What is kept free for each idle unit of one resource.
struct UnitReserve {
  ResourceName name;
  double millicores = 0;
  double bytes = 0;
};

class ReserveTest final : public NodeTest {
 public:
  ReserveTest(const std::vector<UnitReserve>& reserves, const Resources& requests, Horizon horizon)
      : reserves_(reserves), requests_(requests), horizon_(horizon) {}

  Refusal Check(const Node& node) const override {
    const auto left = [&](const ResourceName& name) {
      return static_cast<double>(node.Free(name, horizon_) - requests_[name]);
    };
    for (const auto& [name, millicores, bytes] : reserves_) {
      // Units that are being freed count as idle, or a node could pass now and not soon.
      const auto idle = static_cast<double>(node.Free(name, Horizon::kSoon));
      if (idle > 0 &&
          (left(ResourceName::Cpu()) < idle * millicores || left(ResourceName::Memory()) < idle * bytes)) {
        return {
            .text = "node(s) kept their cpu and memory for idle", .resource = name, .eviction_helps = true};
      }
    }
    return {};
  }

 private:
  const std::vector<UnitReserve>& reserves_;
  const Resources& requests_;
  const Horizon horizon_;
};

// No `NodeFilter`, because a pod that takes a GPU can lift its refusal.
class ProportionalReserve final : public Plugin, public ClusterFilter {
 public:
  explicit ProportionalReserve(Arguments& arguments) {
    Arguments& ratios = arguments.Map("resourceProportion");
    for (const ResourceName& name : ListedResources(arguments)) {
      reserves_.push_back({name, 1e3 * NotNegative(ratios, absl::StrCat(name.view(), ".cpu")),
                           1e9 * NotNegative(ratios, absl::StrCat(name.view(), ".memory"))});
    }
  }

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& /*session*/, const Task& task,
                                          Horizon horizon) const override {
    const auto asked_for = [&task](const UnitReserve& each) { return task.requests()[each.name] > 0; };
    if (std::ranges::any_of(reserves_, asked_for)) return nullptr;
    return std::make_unique<ReserveTest>(reserves_, task.requests(), horizon);
  }

 private:
  std::vector<UnitReserve> reserves_;
};

// It is built either way, so that its arguments are known and checked.
template <typename Part>
std::unique_ptr<Plugin> IfEnabled(Arguments& arguments) {
  std::unique_ptr<Plugin> part = std::make_unique<Part>(arguments);
  if (!arguments.Bool("enable", false)) part.reset();
  return part;
}

}  // namespace

std::unique_ptr<Plugin> MakeScarceResourceAvoidance(Arguments& arguments) {
  return IfEnabled<ScarceResourceAvoidance>(arguments);
}

std::unique_ptr<Plugin> MakeProportionalReserve(Arguments& arguments) {
  return IfEnabled<ProportionalReserve>(arguments);
}

}  // namespace basalt
