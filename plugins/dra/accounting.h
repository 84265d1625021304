#pragma once

// Devices as resources: `deviceclass/<class>`, the extended resource that a class stands for, and
// `<capacity>.deviceclass/<class>` where a Queue names it.

#include "plugins/dra/claims.h"
#include "plugins/dra/inventory.h"

namespace basalt::dra {

class Accounting {
 public:
  Accounting(const Inventory& inventory, const Claims& claims) : inventory_(inventory), claims_(claims) {}

  // As in `ResourceRule`.
  void Refresh(const Cluster& cluster, Outdated& outdated);
  void DeriveShape(const PodInfo& pod, Shape& shape) const;
  void DeriveNode(NodeInfo& node) const;
  void AddCharge(const Task& task, const Node& node, Resources& charge) const;

 private:
  struct Dimension {
    ResourceName key;
    ResourceName device_class;
    std::string capacity;
  };

  void AddLeastOf(const ClaimSpec& spec, Resources& requests) const;
  void AddPossibleCharges(const ClaimSpec& spec, Resources& possible) const;
  // `consumed` is null for the whole device.
  Resources ChargeFor(const Pool::Member& member, const NamedQuantities* consumed) const;
  Resources ChargeFor(const ClaimAllocation& allocation) const;

  const Inventory& inventory_;
  const Claims& claims_;
  std::vector<Dimension> dimensions_;
  std::vector<ResourceName> dimension_keys_;
  std::optional<uint64_t> queues_version_;
};

}  // namespace basalt::dra
