// Preferences about what a node itself has: labels, soft taints and images.

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "plugins/constraints/node_match.h"
#include "plugins/nodeorder/preference.h"

namespace basalt {
namespace {

void ScaleHighestTo100(std::vector<int64_t>& scores) {
  const int64_t highest = std::ranges::max(scores);
  if (highest <= 0) return;
  for (int64_t& score : scores) score = 100 * score / highest;
}

// The sum of the weights of the preferred terms that the node matches.
class NodeAffinityPreference final : public Preference {
 public:
  bool Applies(const Cluster& /*cluster*/, const PodInfo& pod) override {
    return !pod.shape->preferred_nodes.empty();
  }

  std::vector<int64_t> Score(const Cluster& /*cluster*/, const PodInfo& pod, Nodes nodes) override {
    std::vector<int64_t> scores(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      for (const auto& [weight, term] : pod.shape->preferred_nodes) {
        if (MatchesNodeTerm(term, nodes[i]->info)) scores[i] += weight;
      }
    }
    ScaleHighestTo100(scores);
    return scores;
  }

  bool AddTraits(const Cluster& /*cluster*/, const PodInfo& pod, NodeTraits& traits) override {
    for (const auto& [weight, term] : pod.shape->preferred_nodes) {
      if (!term.fields.requirements.empty()) return false;
      for (const Requirement& requirement : term.labels.requirements)
        traits.label_keys.push_back(requirement.key);
    }
    return true;
  }
};

// The fewer PreferNoSchedule taints that the pod does not tolerate, the better.
class TaintPreference final : public Preference {
 public:
  bool Applies(const Cluster& /*cluster*/, const PodInfo& pod) override {
    return std::ranges::any_of(soft_taints_, [&](const auto& entry) { return Deters(entry.first, pod); });
  }

  std::vector<int64_t> Score(const Cluster& /*cluster*/, const PodInfo& pod, Nodes nodes) override {
    std::vector<int64_t> scores(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      scores[i] = std::ranges::count_if(nodes[i]->info.taints,
                                        [&](const Taint& taint) { return Deters(taint, pod); });
    }
    ScaleHighestTo100(scores);
    for (int64_t& score : scores) score = 100 - score;
    return scores;
  }

  bool AddTraits(const Cluster& /*cluster*/, const PodInfo& /*pod*/, NodeTraits& traits) override {
    traits.taints = true;
    return true;
  }

  void OnNodeAdded(const Cluster& /*cluster*/, const Node& node) override { CountNode(node, +1); }
  void OnNodeRemoved(const Cluster& /*cluster*/, const Node& node) override { CountNode(node, -1); }

 private:
  static bool Deters(const Taint& taint, const PodInfo& pod) {
    return taint.effect == TaintEffect::kPreferNoSchedule && !Tolerates(pod.shape->tolerations, taint);
  }

  void CountNode(const Node& node, int sign) {
    for (const Taint& taint : node.info.taints) {
      if (taint.effect != TaintEffect::kPreferNoSchedule) continue;
      if ((soft_taints_[taint] += sign) == 0) soft_taints_.erase(taint);
    }
  }

  absl::flat_hash_map<Taint, int> soft_taints_;  // How many nodes have each.
};

// The bytes of the pod's images that the node has, scaled from 23 MiB to 1000 MiB for each container. An
// image counts only by the fraction of nodes that have it, or pods would pile up on the first to pull it.
class ImagePreference final : public Preference {
 public:
  bool Applies(const Cluster& cluster, const PodInfo& pod) override {
    int64_t most = 0;
    bool differs = false;
    for (const Copies* copies : CopiesFor(pod)) {
      most = SaturatingAdd(most, copies->Worth(cluster));
      differs = differs || copies->count < cluster.node_count();
    }
    return differs && Scale(most, pod) > 0;
  }

  std::vector<int64_t> Score(const Cluster& cluster, const PodInfo& pod, Nodes nodes) override {
    std::vector<int64_t> scores(nodes.size());
    for (const Copies* copies : CopiesFor(pod)) {
      const int64_t worth = copies->Worth(cluster);
      for (size_t i = 0; i < nodes.size(); ++i) {
        if (copies->IsOn(*nodes[i])) scores[i] = SaturatingAdd(scores[i], worth);
      }
    }
    for (int64_t& score : scores) score = Scale(score, pod);
    return scores;
  }

  bool AddTraits(const Cluster& /*cluster*/, const PodInfo& pod, NodeTraits& traits) override {
    std::ranges::transform(pod.shape->images, std::back_inserter(traits.images), WithTag);
    return true;
  }

  void OnNodeAdded(const Cluster& /*cluster*/, const Node& node) override { CountNode(node, +1); }
  void OnNodeRemoved(const Cluster& /*cluster*/, const Node& node) override { CountNode(node, -1); }

 private:
  static constexpr int64_t kLeastBytes = int64_t{23} << 20;
  static constexpr int64_t kMostBytesPerContainer = int64_t{1000} << 20;

  struct Copies {
    bool IsOn(const Node& node) const { return node.index < nodes.size() && nodes[node.index]; }
    // Its mean size, times the fraction of nodes that have it.
    int64_t Worth(const Cluster& cluster) const { return static_cast<int64_t>(bytes / cluster.node_count()); }

    std::vector<bool> nodes;  // By index.
    int count = 0;
    absl::int128 bytes = 0;
  };

  static int64_t Scale(int64_t bytes, const PodInfo& pod) {
    const int64_t most = kMostBytesPerContainer * std::ssize(pod.shape->images);
    return 100 * (std::clamp(bytes, kLeastBytes, most) - kLeastBytes) / (most - kLeastBytes);
  }

  static Symbol WithTag(const Symbol& image) {
    const size_t last = image.view().find_last_of(":/");
    const bool tagged = last != absl::string_view::npos && image.view()[last] == ':';
    return tagged ? image : Symbol(absl::StrCat(image.view(), ":latest"));
  }

  std::vector<const Copies*> CopiesFor(const PodInfo& pod) const {
    std::vector<const Copies*> known;
    if (images_.empty()) return known;
    for (const Symbol& image : pod.shape->images) {
      const auto found = images_.find(WithTag(image));
      if (found != images_.end()) known.push_back(&found->second);
    }
    return known;
  }

  void CountNode(const Node& node, int sign) {
    for (const auto& [name, bytes] : node.info.images) {
      Copies& copies = images_[name];
      // A node may list a name twice.
      if (copies.IsOn(node) != (sign > 0)) {
        if (copies.nodes.size() <= node.index) copies.nodes.resize(node.index + 1);
        copies.nodes[node.index] = sign > 0;
        copies.count += sign;
        copies.bytes += absl::int128(bytes) * sign;
      }
      if (copies.count == 0) images_.erase(name);
    }
  }

  absl::flat_hash_map<Symbol, Copies> images_;
};

}  // namespace

std::unique_ptr<Preference> MakeNodeAffinityPreference() {
  return std::make_unique<NodeAffinityPreference>();
}
std::unique_ptr<Preference> MakeTaintPreference() { return std::make_unique<TaintPreference>(); }
std::unique_ptr<Preference> MakeImagePreference() { return std::make_unique<ImagePreference>(); }

}  // namespace basalt
