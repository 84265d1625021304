#include "plugins/predicates/volumes/ledger.h"

#include <algorithm>

#include "plugins/predicates/volumes/matching.h"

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

void ClaimLedger::CountTask(const Cluster& cluster, const Task& task, int sign) {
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
    set_aside_.erase(entry->second.volume);
    entries_.erase(entry);
  }
  if (sign > 0 && task.assumed() && !task.pod.claims.empty()) SetAside(cluster.storage(), task);
}

absl::Span<const Task* const> ClaimLedger::UsersOf(const ClaimKey& claim) const {
  const auto entry = entries_.find(claim);
  return entry == entries_.end() ? absl::Span<const Task* const>() : entry->second.users;
}

const VolumeInfo* ClaimLedger::VolumeOf(const Storage& storage, const ClaimInfo& claim) const {
  if (!claim.volume.empty()) return storage.FindVolume(claim.volume);
  if (const VolumeInfo* kept = storage.FindVolumeKeptFor(claim)) return kept;
  const auto entry = entries_.find(claim.key);
  const VolumeInfo* volume = entry == entries_.end() ? nullptr : storage.FindVolume(entry->second.volume);
  return volume != nullptr && volume->available && volume->claim.name.empty() ? volume : nullptr;
}

std::vector<const VolumeInfo*> ClaimLedger::OffersTo(const Storage& storage, const ClaimInfo& claim) const {
  std::vector<const VolumeInfo*> offers;
  if (!claim.selected_node.empty()) return offers;
  const auto& free = storage.free_volumes();
  for (auto entry = free.lower_bound({claim.traits.bytes, Symbol()}); entry != free.end(); ++entry) {
    const VolumeInfo* volume = storage.FindVolume(entry->second);
    if (!IsSetAside(storage, volume->name) && Satisfies(*volume, claim)) offers.push_back(volume);
  }
  return offers;
}

bool ClaimLedger::IsSetAside(const Storage& storage, const Symbol& volume) const {
  const auto entry = set_aside_.find(volume);
  if (entry == set_aside_.end()) return false;
  const Storage::Claim* claim = storage.FindClaim(entry->second);
  return claim != nullptr && VolumeOf(storage, claim->info) == storage.FindVolume(volume);
}

void ClaimLedger::SetAside(const Storage& storage, const Task& task) {
  for (const ClaimInfo* claim : ClaimsOf(storage, task.pod)) {
    if (LateClassOf(storage, *claim) == nullptr || VolumeOf(storage, *claim) != nullptr) continue;
    Symbol& chosen = entries_.at(claim->key).volume;
    set_aside_.erase(std::exchange(chosen, Symbol()));
    for (const VolumeInfo* volume : OffersTo(storage, *claim)) {
      if (!Reaches(*volume, task.node->info)) continue;
      chosen = volume->name;
      if (const auto [earlier, added] = set_aside_.try_emplace(chosen, claim->key); !added)
        entries_.at(std::exchange(earlier->second, claim->key)).volume = Symbol();
      break;
    }
  }
}

}  // namespace basalt
