#include "scheduler/model/storage.h"

#include <algorithm>

namespace basalt {
namespace {

constexpr size_t kMostRefusedNodes = 32;

template <typename Map, typename Key>
const Map::mapped_type* FindIn(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace

const Storage::Claim* Storage::FindClaim(const ClaimKey& key) const { return FindIn(claims_, key); }
const VolumeInfo* Storage::FindVolume(const Symbol& name) const { return FindIn(volumes_, name); }
const StorageClassInfo* Storage::FindClass(const Symbol& name) const { return FindIn(classes_, name); }

std::optional<int32_t> Storage::AttachLimit(const Symbol& node, const Symbol& driver) const {
  const AttachLimits* limits = FindIn(limits_, node);
  if (limits == nullptr) return std::nullopt;
  const auto found = std::ranges::find(limits->by_driver, driver, &std::pair<Symbol, int32_t>::first);
  return found == limits->by_driver.end() ? std::nullopt : std::optional(found->second);
}

const VolumeInfo* Storage::FindVolumeKeptFor(const ClaimInfo& claim) const {
  for (auto kept = kept_volumes_.lower_bound({claim.key, Symbol()});
       kept != kept_volumes_.end() && kept->first == claim.key; ++kept) {
    const VolumeInfo& volume = volumes_.at(kept->second);
    const bool for_this_one = volume.claim_uid.empty() || volume.claim_uid == claim.uid;
    const VolumeTraits& offered = volume.traits;
    if (for_this_one && offered.bytes >= claim.traits.bytes && offered.block == claim.traits.block &&
        offered.attributes_class == claim.traits.attributes_class) {
      return &volume;
    }
  }
  return nullptr;
}

void Storage::Put(ClaimInfo claim) {
  Claim& known = claims_[claim.key];
  if (known.info.uid != claim.uid || claim.bound) known = {};
  // A provisioner that gives up takes the node off the claim.
  if (!known.info.selected_node.empty() && claim.selected_node.empty()) {
    std::erase(known.refused_nodes, known.info.selected_node);
    if (known.refused_nodes.size() == kMostRefusedNodes)
      known.refused_nodes.erase(known.refused_nodes.begin());
    known.refused_nodes.push_back(known.info.selected_node);
    ++known.refusals;
  }
  known.info = std::move(claim);
}

void Storage::Put(VolumeInfo volume) {
  RemoveVolume(volume.name);
  if (!volume.claim.name.empty()) {
    kept_volumes_.emplace(volume.claim, volume.name);
  } else if (volume.available) {
    free_volumes_.emplace(volume.traits.bytes, volume.name);
  }
  VolumeInfo& stored = volumes_[volume.name];
  stored = std::move(volume);
}

void Storage::RemoveVolume(const Symbol& name) {
  const auto gone = volumes_.extract(name);
  if (!gone) return;
  kept_volumes_.erase({gone.mapped().claim, name});
  free_volumes_.erase({gone.mapped().traits.bytes, name});
}

void Storage::Put(StorageClassInfo storage_class) {
  StorageClassInfo& stored = classes_[storage_class.name];
  stored = std::move(storage_class);
}

void Storage::Put(AttachLimits limits) {
  AttachLimits& stored = limits_[limits.node];
  stored = std::move(limits);
}

}  // namespace basalt
