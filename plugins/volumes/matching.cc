#include "plugins/volumes/matching.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_split.h"
#include "plugins/constraints/node_match.h"

namespace basalt {

bool Satisfies(const VolumeInfo& volume, const ClaimInfo& claim) {
  const VolumeTraits& has = volume.traits;
  const VolumeTraits& wants = claim.traits;
  return has.storage_class == wants.storage_class && has.attributes_class == wants.attributes_class &&
         has.block == wants.block && has.bytes >= wants.bytes &&
         (has.access_modes & wants.access_modes) == wants.access_modes &&
         (!claim.selector || claim.selector->Matches(volume.labels));
}

bool Reaches(const VolumeInfo& volume, const NodeInfo& node) {
  return MatchesRequiredNodes({}, volume.required_nodes, node);
}

bool InZoneOf(const VolumeInfo& volume, const NodeInfo& node) {
  // Each old key is followed by its successor, which a node may have instead.
  static const std::array kKeys = {
      Symbol("failure-domain.beta.kubernetes.io/zone"), Symbol("topology.kubernetes.io/zone"),
      Symbol("failure-domain.beta.kubernetes.io/region"), Symbol("topology.kubernetes.io/region")};
  if (std::ranges::none_of(kKeys, [&](const Symbol& key) { return node.labels.Find(key); })) return true;
  for (size_t i = 0; i < kKeys.size(); ++i) {
    const Symbol* zones = volume.labels.Find(kKeys[i]);
    if (zones == nullptr) continue;
    const Symbol* zone = node.labels.Find(kKeys[i]);
    if (zone == nullptr) zone = node.labels.Find(kKeys[i | 1U]);
    const std::vector<absl::string_view> allowed = absl::StrSplit(zones->view(), "__");
    if (zone == nullptr || std::ranges::count(allowed, zone->view()) == 0) return false;
  }
  return true;
}

bool ProvisionsOn(const StorageClassInfo& storage_class, const NodeInfo& node) {
  const auto matches = [&node](const Selector& term) {
    return !term.requirements.empty() && term.Matches(node.labels);
  };
  return !storage_class.provisioner.empty() &&
         (storage_class.topologies.empty() || std::ranges::any_of(storage_class.topologies, matches));
}

}  // namespace basalt
