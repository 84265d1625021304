#include "plugins/volumes/claim_users.h"

#include <algorithm>

#include "plugins/volumes/matching.h"

namespace basalt {

std::vector<const ClaimInfo*> ClaimsOf(const Storage& storage, const PodInfo& pod) {
  std::vector<const ClaimInfo*> claims;
  for (const ClaimUse& use : pod.claims) {
    if (const Storage::Claim* claim = storage.FindClaim({pod.ns, use.name})) claims.push_back(&claim->info);
  }
  std::ranges::stable_sort(claims, {}, [](const ClaimInfo* claim) { return claim->traits.bytes; });
  return claims;
}

const StorageClassInfo* LateClassOf(const Storage& storage, const ClaimInfo& claim) {
  const StorageClassInfo* storage_class = storage.FindClass(claim.traits.storage_class);
  return !claim.bound && storage_class != nullptr && storage_class->waits_for_consumer ? storage_class
                                                                                       : nullptr;
}

void ClaimUsers::CountTask(const Cluster& cluster, const Task& task, int sign) {
  for (const ClaimUse& use : task.pod.claims) {
    const auto entry = entries_.try_emplace({task.pod.ns, use.name}).first;
    std::vector<const Task*>& users = entry->second.users;
    if (sign > 0) {
      users.push_back(&task);
      continue;
    }
    // Moves are mostly undone in reverse, so it is near the end.
    users.erase(std::prev(std::find(users.rbegin(), users.rend(), &task).base()));
    if (!users.empty()) continue;
    assumed_.erase(entry->second.volume);
    entries_.erase(entry);
  }
  if (sign < 0 || !task.assumed()) return;
  if (const auto* choices = task.allocations.Find<VolumeChoices>())
    Assume(cluster.Store<Storage>(), *choices);
}

absl::Span<const Task* const> ClaimUsers::UsersOf(const ClaimKey& claim) const {
  const auto entry = entries_.find(claim);
  return entry == entries_.end() ? absl::Span<const Task* const>() : entry->second.users;
}

const VolumeInfo* ClaimUsers::VolumeOf(const Storage& storage, const ClaimInfo& claim) const {
  if (!claim.volume.empty()) return storage.FindVolume(claim.volume);
  if (const VolumeInfo* kept = storage.FindVolumeKeptFor(claim)) return kept;
  const auto entry = entries_.find(claim.key);
  const VolumeInfo* volume = entry == entries_.end() ? nullptr : storage.FindVolume(entry->second.volume);
  return volume != nullptr && volume->available && volume->claim.name.empty() ? volume : nullptr;
}

std::vector<const VolumeInfo*> ClaimUsers::OffersTo(const Storage& storage, const ClaimInfo& claim) const {
  std::vector<const VolumeInfo*> offers;
  if (!claim.selected_node.empty()) return offers;
  const auto& free = storage.free_volumes();
  for (auto entry = free.lower_bound({claim.traits.bytes, Symbol()}); entry != free.end(); ++entry) {
    const VolumeInfo* volume = storage.FindVolume(entry->second);
    if (!IsAssumed(storage, volume->name) && Satisfies(*volume, claim)) offers.push_back(volume);
  }
  return offers;
}

bool ClaimUsers::IsAssumed(const Storage& storage, const Symbol& volume) const {
  const auto entry = assumed_.find(volume);
  if (entry == assumed_.end()) return false;
  const Storage::Claim* claim = storage.FindClaim(entry->second);
  return claim != nullptr && VolumeOf(storage, claim->info) == storage.FindVolume(volume);
}

VolumeChoices ClaimUsers::Choose(const Storage& storage, const PodInfo& pod, const Node& node) const {
  VolumeChoices choices;
  for (const ClaimInfo* claim : ClaimsOf(storage, pod)) {
    if (LateClassOf(storage, *claim) == nullptr) continue;
    const VolumeInfo* volume = VolumeOf(storage, *claim);
    if (volume == nullptr) {
      const std::vector<const VolumeInfo*> offers = OffersTo(storage, *claim);
      const auto offer = std::ranges::find_if(offers, [&](const VolumeInfo* each) {
        return Reaches(*each, node.info) &&
               std::ranges::count(choices.list, each->name, &VolumeChoices::Choice::volume) == 0;
      });
      if (offer != offers.end()) volume = *offer;
    }
    choices.list.push_back(
        {claim->key, volume != nullptr ? volume->name : Symbol(), storage.FindClaim(claim->key)->refusals});
  }
  return choices;
}

void ClaimUsers::Assume(const Storage& storage, const VolumeChoices& choices) {
  for (const auto& [key, volume, refusals] : choices.list) {
    const Storage::Claim* claim = storage.FindClaim(key);
    if (claim == nullptr || VolumeOf(storage, claim->info) != nullptr) continue;
    Symbol& assumed = entries_.at(key).volume;
    assumed_.erase(std::exchange(assumed, Symbol()));
    if (volume.empty() || !claim->info.selected_node.empty() || IsAssumed(storage, volume)) continue;
    assumed = volume;
    if (const auto [earlier, added] = assumed_.try_emplace(volume, key); !added)
      entries_.at(std::exchange(earlier->second, key)).volume = Symbol();
  }
}

}  // namespace basalt
