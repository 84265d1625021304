#include "scheduler/topology/label_levels.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/base/yaml_documents.h"

namespace basalt::topology {
namespace {

Levels WithPrefix(absl::string_view prefix, std::initializer_list<absl::string_view> names) {
  Levels keys;
  for (const absl::string_view name : names) keys.emplace_back(absl::StrCat(prefix, name));
  return keys;
}

// Labels for a physical host are left out, since a GPU node has its host to itself.
const std::vector<Levels>& SwitchFamilies() {
  static const std::vector<Levels> kFamilies = {
      WithPrefix("fabric.topograph.run/tier-", {"7", "6", "5", "4", "3", "2", "1", "0"}),
      WithPrefix("network.topology.nvidia.com/", {"core", "spine", "leaf"}),
      WithPrefix("cloud.google.com/gce-topology-", {"block", "subblock"}),
      WithPrefix("topology.k8s.aws/network-node-layer-", {"1", "2", "3", "4"}),
      WithPrefix("oci.oraclecloud.com/rdma.", {"hpc_island_id", "network_block_id", "local_block_id"}),
      WithPrefix("oci.oraclecloud.com/host.", {"network_block_id", "rack_id"}),
      WithPrefix("ib.coreweave.cloud/", {"fabric", "superpod", "leafgroup"}),
      WithPrefix("topology.nebius.com/", {"gpu-cluster-id", "tier-2", "tier-1", "tier-0"})};
  return kFamilies;
}

const Levels& NvLinkKeys() {
  static const Levels kKeys =
      WithPrefix("", {"accelerator.topograph.run/domain", "accelerator.topograph.run/sub-domain",
                      "network.topology.nvidia.com/accelerator", "ds.coreweave.com/nvlink.domain",
                      "topology.k8s.aws/ultraserver-id", "nvidia.com/gpu.clique"});
  return kKeys;
}

const Levels& ZoneKeys() {
  static const Levels kKeys = WithPrefix("topology.kubernetes.io/", {"zone", "region"});
  return kKeys;
}

const Symbol* ValueOn(const Node& node, const Symbol& key) {
  const Symbol* value = node.info.labels.Find(key);
  return value != nullptr && !value->empty() ? value : nullptr;
}

// Whether the nodes that agree in all of `inner` also agree in `outer`, as far as they have these labels.
bool Nests(const Cluster& cluster, absl::Span<const Symbol> inner, const Symbol& outer) {
  absl::flat_hash_map<Levels, Symbol> outer_values;
  for (const auto& node : cluster.nodes()) {
    const Symbol* value = ValueOn(*node, outer);
    if (value == nullptr || ValueOn(*node, inner.back()) == nullptr) continue;
    Levels path;
    for (const Symbol& key : inner)
      path.push_back(ValueOn(*node, key) != nullptr ? *ValueOn(*node, key) : Symbol());
    if (outer_values.try_emplace(std::move(path), *value).first->second != *value) return false;
  }
  return true;
}

// At the narrowest place where it cuts across no other level, if there is one.
void InsertNvLinkKey(const Cluster& cluster, const Symbol& key, Levels& levels) {
  const auto contains_key = [&](const Symbol& level) { return Nests(cluster, {key}, level); };
  const auto place = std::ranges::find_if_not(levels, contains_key);
  if (place == levels.end() || Nests(cluster, Levels(levels.begin(), place + 1), key))
    levels.insert(place, key);
}

absl::StatusOr<Levels> ParseType(const std::string& name, const YAML::Node& entries) {
  const auto refuse = [&name](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("networkTopologyTypes[", Quote(name), "]: ", why));
  };
  if (!entries.IsSequence() || entries.size() < 2 || entries.size() > kMostLevels + 1)
    return refuse(
        absl::StrCat("it needs a list of 2 to ", kMostLevels + 1, " levels, the last for the node itself"));
  Levels levels;
  for (const YAML::Node& entry : entries) {
    if (levels.emplace_back(entry["nodeLabel"].as<std::string>("")).empty())
      return refuse("a level has no nodeLabel");
  }
  levels.pop_back();
  return levels;
}

}  // namespace

absl::StatusOr<std::vector<Levels>> ParseLabelDiscovery(const std::string& text) {
  std::vector<Levels> lists;
  try {
    for (const YAML::Node& document : LoadYamlDocuments(text)) {
      for (const YAML::Node& source : document["networkTopologyDiscovery"]) {
        if (source["source"].as<std::string>("") != "label" || !source["enabled"].as<bool>(false)) continue;
        for (const auto& type : source["config"]["networkTopologyTypes"]) {
          absl::StatusOr<Levels> levels = ParseType(type.first.as<std::string>(), type.second);
          if (!levels.ok()) return levels.status();
          lists.push_back(*std::move(levels));
        }
      }
    }
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
  return lists;
}

const absl::flat_hash_set<Symbol>& WellKnownKeys() {
  static const absl::flat_hash_set<Symbol> kKeys = [] {
    absl::flat_hash_set<Symbol> keys(NvLinkKeys().begin(), NvLinkKeys().end());
    keys.insert(ZoneKeys().begin(), ZoneKeys().end());
    for (const Levels& family : SwitchFamilies()) keys.insert(family.begin(), family.end());
    return keys;
  }();
  return kKeys;
}

bool IsZoneKey(const Symbol& key) { return std::ranges::count(ZoneKeys(), key) > 0; }

Levels DetectLevels(const Cluster& cluster) {
  absl::flat_hash_map<Symbol, int> nodes_with;
  for (const auto& node : cluster.nodes()) {
    for (const auto& [key, value] : node->info.labels) {
      if (!value.empty() && WellKnownKeys().contains(key)) ++nodes_with[key];
    }
  }

  // The family that the most nodes have a label of, so that one stray label changes nothing.
  Levels levels;
  int most_nodes = 0;
  for (Levels family : SwitchFamilies()) {
    std::erase_if(family, [&nodes_with](const Symbol& key) { return !nodes_with.contains(key); });
    int nodes = 0;
    for (const Symbol& key : family) nodes = std::max(nodes, nodes_with[key]);
    if (nodes > most_nodes) levels = std::move(family);
    most_nodes = std::max(most_nodes, nodes);
  }
  for (const Symbol& key : NvLinkKeys()) {
    if (nodes_with.contains(key)) InsertNvLinkKey(cluster, key, levels);
  }
  // A job that asks for tier 1 does not mean a zone, so zones alone are no topology.
  for (const Symbol& key : ZoneKeys()) {
    if (!levels.empty() && nodes_with.contains(key)) levels.insert(levels.begin(), key);
  }
  return levels;
}

TreeDraft DraftFromLabels(const Cluster& cluster, const std::vector<Levels>& lists) {
  TreeDraft draft{.entry_of_node = std::vector<int32_t>(cluster.nodes().size(), -1)};
  // By its parent too, since a value need only be unique within that.
  absl::flat_hash_map<std::tuple<int32_t, int32_t, Symbol, Symbol>, int32_t> entries;
  for (const auto& node : cluster.nodes()) {
    const auto own = std::ranges::find_if(
        lists, [&node](const Levels& each) { return ValueOn(*node, each.back()) != nullptr; });
    const Levels& levels = own != lists.end() ? *own : lists.front();
    int32_t& entry = draft.entry_of_node[node->index];
    auto tier = static_cast<int32_t>(levels.size() + 1);
    for (const Symbol& key : levels) {
      --tier;
      const Symbol* value = ValueOn(*node, key);
      if (value == nullptr) continue;
      const auto [known, is_new] =
          entries.try_emplace({entry, tier, key, *value}, static_cast<int32_t>(draft.entries.size()));
      if (is_new) draft.entries.push_back({*value, key, tier, entry});
      entry = known->second;
    }
  }
  return draft;
}

}  // namespace basalt::topology
