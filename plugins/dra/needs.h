#pragma once

#include "plugins/dra/allocator.h"

namespace basalt::dra {

// What a pod's claims need of a node. It is valid until the next move.
class Needs {
 public:
  // The pod's task is on no node.
  Needs(const Inventory& inventory, const Claims& claims, const PodInfo& pod);

  // Why no node will do, whatever it has. Nothing else may be asked then.
  const std::string& fault() const { return fault_; }
  // Whether the answers follow from the pod's shape, as they do while no claim of it has devices.
  bool follow_from_shape() const { return fault_.empty() && allocated_.empty(); }
  bool have_alternatives() const;

  Refusal Check(const Node& node, Horizon horizon) const;
  // Devices that are free now, or else soon.
  DeviceChoice Choose(const Node& node) const;
  int Score(const Node& node) const;

 private:
  // A running pod is tried elsewhere for its replacement, which will get new claims from the templates.
  bool is_replaced() const { return !pod_.node.empty(); }
  void Add(const ResourceClaimUse& use);
  std::string FaultOfClaim(const ResourceClaimUse& use, const Claims::Entry* entry) const;
  std::string FaultOfSpec(const ClaimSpec& spec) const;
  Refusal CheckAllocated(const Node& node, Horizon horizon) const;
  Solution Solve(const Node& node, const ClaimSpec* extended, View view, Preference preference) const;

  const Inventory& inventory_;
  const Claims& claims_;
  const PodInfo& pod_;
  std::string fault_;
  std::vector<DeviceChoice::OfClaim> allocated_;
  std::vector<DeviceChoice::OfClaim> unallocated_;
  bool resolves_extended_ =
      false;  // It asks for a resource that a class may serve, and has no claim for it yet.
};

// Whether other claims leave the claim the devices that it has.
bool KeepsItsDevices(const Inventory& inventory, const Claims& claims, const Claims::Entry& claim, View view);

bool AsksForBackedResources(const Inventory& inventory, const PodInfo& pod);

}  // namespace basalt::dra
