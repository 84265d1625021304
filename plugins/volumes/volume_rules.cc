#include "plugins/volumes/volume_rules.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "plugins/volumes/matching.h"
#include "scheduler/base/text.h"

namespace basalt {

VolumeRules::VolumeRules(const Storage& storage, const ClaimUsers& claim_users, VolumeSwitches on,
                         const PodInfo& pod, Horizon horizon)
    : storage_(storage), claim_users_(claim_users), on_(on), horizon_(horizon) {
  for (const ClaimUse& use : pod.claims) {
    const std::string fault = FaultOf(pod, use);
    if (fault.empty()) continue;
    fault_ = absl::StrCat("persistentvolumeclaim ", Quote(use.name.view()), " ", fault);
    return;
  }
  for (const ClaimInfo* claim : ClaimsOf(storage, pod)) {
    needs_.push_back(NeedOf(*claim));
    taken_by_another_pod_ |= (claim->traits.access_modes & VolumeTraits::kOncePod) != 0 &&
                             std::ranges::any_of(claim_users.UsersOf(claim->key),
                                                 [this](const Task* user) { return Counts(*user); });
  }
}

std::string VolumeRules::FaultOf(const PodInfo& pod, const ClaimUse& use) const {
  const Storage::Claim* found = storage_.FindClaim({pod.ns, use.name});
  if (found == nullptr)
    return use.ephemeral ? "has not been created for its ephemeral volume yet" : "not found";
  const ClaimInfo& claim = found->info;
  if (claim.deleted) return "is being deleted";
  if (use.ephemeral && claim.controller_uid != pod.uid) return "was not created for this pod";
  if (!on_.binding) return "";
  if (claim.lost || (claim.bound && storage_.FindVolume(claim.volume) == nullptr)) {
    return absl::StrCat("is bound to persistentvolume ", Quote(claim.volume.view()),
                        ", which does not exist");
  }
  if (claim.bound) return "";
  const Symbol& storage_class = claim.traits.storage_class;
  if (!storage_class.empty() && storage_.FindClass(storage_class) == nullptr) {
    return absl::StrCat("is not bound, and its storage class ", Quote(storage_class.view()),
                        " does not exist");
  }
  // A late claim names its volume a moment before it is bound, and its pod must keep its assignment
  // meanwhile.
  const bool underway =
      claim.volume.empty() || storage_.FindVolume(claim.volume) != nullptr || !claim.selected_node.empty();
  return LateClassOf(storage_, claim) != nullptr && underway ? "" : "is not bound yet";
}

VolumeRules::Need VolumeRules::NeedOf(const ClaimInfo& claim) const {
  Need need{.claim = &claim, .volume = claim_users_.VolumeOf(storage_, claim)};
  if (need.volume != nullptr) return need;
  need.storage_class = LateClassOf(storage_, claim);
  // Where else a new volume can be used is known only once it exists. So a gang that shares it is assigned on
  // trust around the member that it is made for, and checked again then.
  const absl::Span<const Task* const> users = claim_users_.UsersOf(claim.key);
  if (users.empty()) need.offers = claim_users_.OffersTo(storage_, claim);
  const auto on_selected_node = [&claim](const Task* user) {
    return user->node->name() == claim.selected_node;
  };
  if (std::ranges::none_of(users, on_selected_node)) need.only_on = claim.selected_node;
  return need;
}

bool VolumeRules::Counts(const Task& other) const {
  return horizon_ == Horizon::kNow || other.presence() != Presence::kReleasing;
}

Refusal VolumeRules::Check(const Node& node) const {
  if (!fault_.empty())
    return Refusal::Regardless("node(s) could not take a pod whose claim is unusable", ReasonCode::kVolumes);
  if (const Refusal refusal = CheckReach(node.info)) return refusal;
  if (taken_by_another_pod_) {
    return Refusal::WhileOccupied(
        "node(s) were unavailable because another pod uses a ReadWriteOncePod claim", ReasonCode::kVolumes);
  }
  const auto over_limit = [&](const Need& need) { return ExceedsLimit(node, DriverOf(*need.claim)); };
  if (on_.limits && std::ranges::any_of(needs_, over_limit)) {
    return Refusal::WhileOccupied("node(s) exceed max volume count", ReasonCode::kVolumes);
  }
  return {};
}

Refusal VolumeRules::CheckReach(const NodeInfo& node) const {
  std::vector<const VolumeInfo*> picked;
  for (const Need& need : needs_) {
    if (need.volume != nullptr) {
      if (on_.binding && !Reaches(*need.volume, node)) {
        return Refusal::Regardless("node(s) didn't match PersistentVolume's node affinity",
                                   ReasonCode::kVolumes);
      }
      if (on_.zones && need.claim->bound && !InZoneOf(*need.volume, node)) {
        return Refusal::Regardless("node(s) had no available volume zone", ReasonCode::kVolumes);
      }
      continue;
    }
    if (!on_.binding) continue;
    const auto offer = std::ranges::find_if(need.offers, [&](const VolumeInfo* volume) {
      return Reaches(*volume, node) && std::ranges::count(picked, volume) == 0;
    });
    if (offer != need.offers.end()) {
      picked.push_back(*offer);
    } else if (!ProvisionsOn(*need.storage_class, node) ||
               (!need.only_on.empty() && need.only_on != node.name)) {
      return Refusal::Regardless("node(s) didn't find available persistent volumes to bind",
                                 ReasonCode::kVolumes);
    }
  }
  return {};
}

Symbol VolumeRules::DriverOf(const ClaimInfo& claim) const {
  if (const VolumeInfo* volume = claim_users_.VolumeOf(storage_, claim)) return volume->driver;
  const StorageClassInfo* storage_class = storage_.FindClass(claim.traits.storage_class);
  return storage_class == nullptr ? Symbol() : storage_class->provisioner;
}

bool VolumeRules::ExceedsLimit(const Node& node, const Symbol& driver) const {
  const std::optional<int32_t> limit = storage_.AttachLimit(node.name(), driver);
  if (!limit) return false;
  absl::flat_hash_set<const ClaimInfo*> attached;
  for (const Task* other : node.tasks) {
    if (other->pod.claims.empty() || !Counts(*other)) continue;
    for (const ClaimInfo* claim : ClaimsOf(storage_, other->pod)) {
      if (DriverOf(*claim) == driver) attached.insert(claim);
    }
  }
  bool adds = false;
  for (const Need& need : needs_)
    adds |= DriverOf(*need.claim) == driver && attached.insert(need.claim).second;
  return adds && std::ssize(attached) > *limit;
}

}  // namespace basalt
