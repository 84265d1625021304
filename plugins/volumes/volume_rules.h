#pragma once

#include <string>
#include <vector>

#include "plugins/volumes/claim_users.h"
#include "scheduler/session/hooks.h"

namespace basalt {

// Which of Kubernetes' volume filters are on. Access modes and missing claims are always checked.
struct VolumeSwitches {
  bool binding = true;
  bool zones = true;
  bool limits = true;
};

// One pod's test of nodes by its claims.
class VolumeRules final : public NodeTest {
 public:
  VolumeRules(const Storage& storage, const ClaimUsers& claim_users, VolumeSwitches on, const PodInfo& pod,
              Horizon horizon);

  Refusal Check(const Node& node) const override;
  std::string Fault() const override { return fault_; }

 private:
  struct Need {
    const ClaimInfo* claim = nullptr;
    const VolumeInfo* volume = nullptr;  // If it is known. Otherwise the next three say where one can be had.
    std::vector<const VolumeInfo*> offers;
    const StorageClassInfo* storage_class = nullptr;
    Symbol only_on;
  };

  std::string FaultOf(const PodInfo& pod, const ClaimUse& use) const;
  Need NeedOf(const ClaimInfo& claim) const;
  bool Counts(const Task& other) const;
  Symbol DriverOf(const ClaimInfo& claim) const;
  Refusal CheckReach(const NodeInfo& node) const;
  bool ExceedsLimit(const Node& node, const Symbol& driver) const;

  const Storage& storage_;
  const ClaimUsers& claim_users_;
  const VolumeSwitches on_;
  const Horizon horizon_;
  std::string fault_;
  bool taken_by_another_pod_ = false;
  std::vector<Need> needs_;
};

}  // namespace basalt
