#include "scheduler/session/nodes/node_classes.h"

#include <algorithm>

namespace basalt {

void NodeClasses::Refresh(const Cluster& cluster) {
  classes_.resize(cluster.nodes().size());
  const bool mostly_unused = count() > 2 * classes_.size();
  if (mostly_unused) {
    numbers_.clear();
    version_ = 0;
  }
  Values values;
  cluster.ForEachNodeRedefinedSince(version_, [&](const Node& node) {
    Read(node.info, values);
    classes_[node.index] = numbers_.try_emplace(values, static_cast<uint32_t>(count())).first->second;
  });
  version_ = cluster.nodes_version();
}

void NodeClasses::Read(const NodeInfo& node, Values& values) const {
  values.labels.clear();
  values.present.clear();
  for (const Symbol& key : traits_.label_keys) {
    const Symbol* value = node.labels.Find(key);
    values.present.push_back(value != nullptr ? 1 : 0);
    if (value != nullptr) values.labels.push_back(*value);
  }
  for (const Symbol& image : traits_.images) {
    values.present.push_back(std::ranges::count(node.images, image, &NodeInfo::Image::name) > 0 ? 1 : 0);
  }
  if (traits_.taints) values.taints = node.taints;
}

}  // namespace basalt
