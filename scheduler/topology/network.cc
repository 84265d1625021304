#include "scheduler/topology/network.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/model/inputs.h"

namespace basalt::topology {

std::vector<Input> Network::Needs() const {
  return {{"HyperNode"}, {"ConfigMap", sources_.discovery_ns.str(), sources_.discovery_name.str()}};
}

const Tree& Network::Refresh(const Cluster& cluster) {
  const bool readable = cluster.stores().IsReadable("HyperNode");
  bool changed = std::exchange(hyper_nodes_readable_, readable) != readable;
  changed |= hyper_nodes_.Refresh(cluster);
  changed |= RefreshDiscovery(cluster);
  changed |= RefreshLabels(cluster);
  if (changed || version_ == 0) Rebuild(cluster);
  return tree_;
}

bool Network::RefreshDiscovery(const Cluster& cluster) {
  static const Symbol kKey("volcano-controller.conf");
  const ConfigMapInfo* map = cluster.Store<ConfigMaps>().Find(sources_.discovery_ns, sources_.discovery_name);
  const Symbol* text = map != nullptr ? map->data.Find(kKey) : nullptr;
  if (text != nullptr ? *text == discovery_text_ : discovery_text_.empty()) return false;
  discovery_text_ = text != nullptr ? *text : Symbol();
  discovered_ = ParseLabelDiscovery(discovery_text_.str());
  nodes_version_ = 0;  // Other labels matter now.
  return true;
}

bool Network::RefreshLabels(const Cluster& cluster) {
  const auto matters = [this](const Symbol& key) {
    return WellKnownKeys().contains(key) || std::ranges::count(sources_.levels, key) > 0 ||
           (discovered_.ok() && std::ranges::count(*discovered_ | std::views::join, key) > 0);
  };
  bool changed = false;
  labels_.resize(cluster.nodes().size());
  cluster.ForEachNodeRedefinedSince(
      std::exchange(nodes_version_, cluster.nodes_version()), [&](const Node& node) {
        std::optional<Labels> labels = node.present ? std::optional(Labels()) : std::nullopt;
        bool could_begin_tree = false;
        for (const auto& [key, value] : node.info.labels) {
          if (!labels || !matters(key)) continue;
          labels->Set(key, value);
          could_begin_tree |= !IsZoneKey(key) || !sources_.levels.empty() || !discovery_text_.empty();
        }
        changed |= labels != labels_[node.index] && (could_begin_tree || !tree_.empty());
        labels_[node.index] = std::move(labels);
      });
  return changed;
}

void Network::Rebuild(const Cluster& cluster) {
  ++version_;
  tree_ = {};
  fault_.clear();
  // Labels would number the tiers in their own way, so they do not stand in for a source that cannot be read.
  if (!hyper_nodes_readable_) {
    fault_ = "Basalt may not read HyperNodes";
    return;
  }
  // Nobody keeps the HyperNodes up to date that Volcano has made from these same labels.
  const bool discovers = discovered_.ok() && !discovered_->empty();
  if (const TreeDraft draft = hyper_nodes_.Read(cluster, !discovers).draft; !draft.entries.empty()) {
    tree_ = Tree(draft, cluster);
  } else if (!sources_.levels.empty()) {
    tree_ = Tree(DraftFromLabels(cluster, {sources_.levels}), cluster);
    if (tree_.empty())
      fault_ =
          "no node has any of the labels " + absl::StrJoin(sources_.levels, ", ", absl::StreamFormatter());
  } else if (!discovered_.ok()) {
    fault_ = absl::StrCat("ConfigMap ", sources_.discovery_ns.view(), "/", sources_.discovery_name.view(),
                          " is faulty: ", discovered_.status().message());
  } else if (discovers) {
    tree_ = Tree(DraftFromLabels(cluster, *discovered_), cluster);
  } else if (const Levels levels = DetectLevels(cluster); !levels.empty()) {
    tree_ = Tree(DraftFromLabels(cluster, {levels}), cluster);
  }
}

}  // namespace basalt::topology
