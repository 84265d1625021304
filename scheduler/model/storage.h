#pragma once

// Claims, volumes and what constrains them, as the scheduler reads them.

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "scheduler/model/shape.h"

namespace basalt {

inline constexpr absl::string_view kSelectedNodeKey = "volume.kubernetes.io/selected-node";  // On a claim.

struct ClaimKey {
  std::string str() const { return ns.str() + "/" + name.str(); }

  Symbol ns;
  Symbol name;

  auto operator<=>(const ClaimKey&) const = default;
  BASALT_HASHABLE(ClaimKey, ns, name)
};

// What a claim asks for and a volume offers.
struct VolumeTraits {
  static constexpr uint8_t kOnce = 1U << 0U;
  static constexpr uint8_t kReadOnlyMany = 1U << 1U;
  static constexpr uint8_t kMany = 1U << 2U;
  static constexpr uint8_t kOncePod = 1U << 3U;

  bool operator==(const VolumeTraits&) const = default;

  Symbol storage_class;
  Symbol attributes_class;
  Amount bytes = 0;
  uint8_t access_modes = 0;
  bool block = false;
};

struct ClaimInfo {
  bool operator==(const ClaimInfo&) const = default;

  ClaimKey key;
  std::string uid;
  std::string version;
  std::string controller_uid;
  VolumeTraits traits;
  std::optional<Selector> selector;
  Symbol volume;         // Named by the user or by the volume controller.
  bool bound = false;    // The volume controller has completed the binding.
  Symbol selected_node;  // Where it is being provisioned.
  bool lost = false;
  bool deleted = false;
};

struct VolumeInfo {
  bool operator==(const VolumeInfo&) const = default;

  Symbol name;
  std::string version;
  Labels labels;
  VolumeTraits traits;
  std::optional<std::vector<NodeTerm>> required_nodes;
  Symbol driver;           // The CSI driver that attaches it, if any.
  ClaimKey claim;          // That it is bound to or kept for; empty if none.
  std::string claim_uid;   // Empty if it is kept for any claim of that name.
  bool available = false;  // In phase Available, and not being deleted.
};

struct StorageClassInfo {
  bool operator==(const StorageClassInfo&) const = default;

  Symbol name;
  Symbol provisioner;  // As a CSI driver's name. Empty if it provisions nothing.
  bool waits_for_consumer = false;
  std::vector<Selector> topologies;  // Any one of them; none allows every node.
};

// From a CSINode: how many volumes each driver can attach.
struct AttachLimits {
  bool operator==(const AttachLimits&) const = default;

  Symbol node;
  std::vector<std::pair<Symbol, int32_t>> by_driver;
};

// The cluster's storage objects. Finders return null for what is unknown.
class Storage {
 public:
  struct Claim {
    ClaimInfo info;
    std::vector<Symbol> refused_nodes;  // Where its provisioner gave up, the latest last.
    int refusals = 0;                   // How often it has.
  };

  const Claim* FindClaim(const ClaimKey& key) const;
  const VolumeInfo* FindVolume(const Symbol& name) const;
  const StorageClassInfo* FindClass(const Symbol& name) const;
  std::optional<int32_t> AttachLimit(const Symbol& node, const Symbol& driver) const;
  // The volume that names the claim, if the claim does not show that yet.
  const VolumeInfo* FindVolumeKeptFor(const ClaimInfo& claim) const;
  // Those that are available and kept for nobody, the smallest first.
  const absl::btree_set<std::pair<Amount, Symbol>>& free_volumes() const { return free_volumes_; }

  void Put(ClaimInfo claim);
  void Put(VolumeInfo volume);
  void Put(StorageClassInfo storage_class);
  void Put(AttachLimits limits);
  void RemoveClaim(const ClaimKey& key) { claims_.erase(key); }
  void RemoveVolume(const Symbol& name);
  void RemoveClass(const Symbol& name) { classes_.erase(name); }
  void RemoveLimits(const Symbol& node) { limits_.erase(node); }

 private:
  absl::flat_hash_map<ClaimKey, Claim> claims_;
  absl::flat_hash_map<Symbol, VolumeInfo> volumes_;
  absl::btree_set<std::pair<Amount, Symbol>> free_volumes_;
  absl::btree_set<std::pair<ClaimKey, Symbol>> kept_volumes_;
  absl::flat_hash_map<Symbol, StorageClassInfo> classes_;
  absl::flat_hash_map<Symbol, AttachLimits> limits_;
};

}  // namespace basalt
