// A node scores 100 x `weight` x the mean of how full its domains would be with the pod, each tier counting
// `fading` times as much as the one below.

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "plugins/topology/hooks.h"

namespace basalt::topology {
namespace {

// Beside cpu and memory with a weight of 1 each, an accelerator that is not listed decides.
constexpr double kAcceleratorWeight = 10;

using Weights = std::vector<std::pair<ResourceName, double>>;

// As in Volcano, a negative value stands for the default.
double NotNegative(Arguments& arguments, absl::string_view key, double fallback) {
  const double value = arguments.Number(key, fallback);
  if (value < 0) arguments.Warn(key, absl::StrCat("a negative value counts as ", fallback));
  return value < 0 ? fallback : value;
}

Weights ReadWeights(Arguments& arguments) {
  Weights weights = {{ResourceName::Cpu(), NotNegative(arguments, "hypernode.binpack.cpu", 1)},
                     {ResourceName::Memory(), NotNegative(arguments, "hypernode.binpack.memory", 1)}};
  const std::string listed = arguments.String("hypernode.binpack.resources", "");
  for (absl::string_view name : absl::StrSplit(listed, ',', absl::SkipWhitespace())) {
    name = absl::StripAsciiWhitespace(name);
    weights.emplace_back(ResourceName(name),
                         NotNegative(arguments, absl::StrCat("hypernode.binpack.resources.", name), 1));
  }
  return weights;
}

class DomainPacking final : public Plugin, public ClusterScorer {
 public:
  DomainPacking(Context& context, Arguments& arguments)
      : context_(context),
        weight_(NotNegative(arguments, "weight", 1)),
        fading_(NotNegative(arguments, "hypernode.binpack.normal-pod.fading", 0.8)),
        weights_(ReadWeights(arguments)) {}

  bool Scores(const SessionView& session, const Task& task) const override {
    const Tree& tree = context_.TreeOf(session);
    return !tree.empty() && weight_ > 0 && !IsArranged(tree, task, /*unasked=*/true);
  }

  void AddScores(const SessionView& session, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override {
    const Tree& tree = context_.TreeOf(session);
    Refresh(session.cluster, tree);
    const Weights weights = WeightsFor(task.requests());
    std::vector<double> fills(tree.size(), -1);
    std::vector<double> by_leaf(tree.size(), -1);
    for (size_t index = 0; index < nodes.size(); ++index) {
      const DomainId leaf = tree.LeafOf(*nodes[index]);
      if (by_leaf[leaf] < 0)
        by_leaf[leaf] = 100 * weight_ * ScoreOf(tree, leaf, task.requests(), weights, fills);
      scores[index] += by_leaf[leaf];
    }
  }

 private:
  struct Load {
    Resources used;
    Resources size;
  };

  void Refresh(const Cluster& cluster, const Tree& tree) const {
    if (tree_version_ != context_.network().version()) {
      tree_version_ = context_.network().version();
      nodes_version_ = 0;
      by_node_.assign(cluster.nodes().size(), {});
      by_domain_.assign(tree.size(), {});
    }
    cluster.ForEachNodeChangedSince(
        std::exchange(nodes_version_, cluster.nodes_version()), [&](const Node& node) {
          if (tree.LeafOf(node) == kNoDomain) return;
          const Load after = {node.info.allocatable - node.Free(Horizon::kSoon), node.info.allocatable};
          const Load before = std::exchange(by_node_[node.index], after);
          for (DomainId id = tree.LeafOf(node); id != kRoot; id = tree[id].parent) {
            by_domain_[id].used += after.used - before.used;
            by_domain_[id].size += after.size - before.size;
          }
        });
  }

  // In an order that is the same in every process.
  Weights WeightsFor(const Resources& requests) const {
    Weights weights;
    requests.ForEach([&](const ResourceName& name, Amount /*amount*/) {
      const auto listed = std::ranges::find(weights_, name, &Weights::value_type::first);
      if (listed != weights_.end() ? listed->second > 0 : IsAccelerator(name))
        weights.emplace_back(name, listed != weights_.end() ? listed->second : kAcceleratorWeight);
    });
    std::ranges::sort(weights, {}, [](const auto& entry) { return entry.first.view(); });
    return weights;
  }

  static double FillOf(const Load& load, const Resources& requests, const Weights& weights) {
    double sum = 0;
    double total = 0;
    for (const auto& [name, weight] : weights) {
      sum += weight * std::min(1.0, static_cast<double>(SaturatingAdd(load.used[name], requests[name])) /
                                        static_cast<double>(std::max<Amount>(1, load.size[name])));
      total += weight;
    }
    return total == 0 ? 0 : sum / total;
  }

  // From 0 to 1. A tier in which the leaf has no domain counts as full.
  double ScoreOf(const Tree& tree, DomainId leaf, const Resources& requests, const Weights& weights,
                 std::vector<double>& fills) const {
    double sum = 0;
    double total = 0;
    double tier_weight = 1;
    DomainId id = tree[leaf].is_rest ? tree[leaf].parent : leaf;
    for (size_t level = 0; level + 1 < tree.tiers().size(); ++level, tier_weight *= fading_) {
      total += tier_weight;
      if (tree[id].tier != tree.tiers()[level]) {
        sum += tier_weight;
        continue;
      }
      if (fills[id] < 0) fills[id] = FillOf(by_domain_[id], requests, weights);
      sum += tier_weight * fills[id];
      id = tree[id].parent;
    }
    // A whole rack is the last resort of a pod with accelerators, however full the tiers above it are.
    bool asks = false;
    bool in_use = tree[leaf].is_rest;
    for (const auto& [name, weight] : weights) {
      if (!IsExtended(name)) continue;
      asks = true;
      in_use |= by_domain_[leaf].used[name] > 0;
    }
    return asks ? (sum / total + (in_use ? 1 : 0)) / 2 : sum / total;
  }

  Context& context_;
  const double weight_;
  const double fading_;
  const Weights weights_;
  mutable uint64_t tree_version_ = 0;
  mutable uint64_t nodes_version_ = 0;
  mutable std::vector<Load> by_node_;
  mutable std::vector<Load> by_domain_;
};

}  // namespace

std::unique_ptr<Plugin> MakeDomainPacking(Context& context, Arguments& arguments) {
  auto packing = std::make_unique<DomainPacking>(context, arguments);
  return arguments.Bool("hypernode.binpack.normal-pod.enable", true) ? std::move(packing) : nullptr;
}

}  // namespace basalt::topology
