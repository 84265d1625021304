#pragma once

#include <map>
#include <set>

#include "plugins/dra/pool.h"
#include "scheduler/model/resource_rule.h"

namespace basalt::dra {

struct DeviceClass {
  std::shared_ptr<const DeviceClassInfo> info;
  ResourceName implicit;                  // The extended resource that every class has.
  ResourceName resource;                  // `deviceclass/<name>`.
  std::optional<ResourceName> counts_as;  // Such as `nvidia.com/gpu`.
  // Each of its devices is on one node and serves one request, so requests can be counted against a node.
  bool countable = true;
};

// The devices of one pool that a node reaches.
struct ReachedPool {
  std::shared_ptr<const Pool> pool;
  std::vector<size_t> members;
};

bool Reaches(const NodeReach& reach, const NodeInfo& node);

// The cluster's devices and their classes, whether they are in use or not.
class Inventory {
 public:
  void Refresh(Stores& stores, bool first, Outdated& outdated);

  // Null when unknown.
  const DeviceClass* FindClass(const Symbol& name) const;
  std::shared_ptr<const Pool> FindPool(const PoolId& id) const;
  // The class whose devices a container gets when it asks for the resource, or null.
  const DeviceClass* ClassServing(const ResourceName& resource) const;
  // Whether devices are counted as that resource, or serve it.
  bool Backs(const ResourceName& resource) const { return served_by_.contains(resource); }
  bool backs_any() const { return !served_by_.empty(); }
  bool has_roaming_pools() const { return !roaming_.empty(); }

  // By driver and pool.
  std::vector<ReachedPool> PoolsOn(const NodeInfo& node) const;
  const std::vector<ReachedPool>& KeptPoolsOn(const NodeInfo& node) const;
  void ForgetNode(const Symbol& name) { kept_.erase(name); }

  Selectors& selectors() const { return selectors_; }

 private:
  void ReadClasses(const DeviceClasses& store, const std::vector<ObjectName>& changed);
  void Rebuild(const PoolId& id, Outdated& outdated);
  void List(const Pool& pool, bool present, Outdated& outdated);
  void Classify(Pool& pool) const;
  // Returns whether a class has changed.
  bool FindCountableClasses();

  std::map<Symbol, DeviceClass> classes_;
  absl::flat_hash_map<ResourceName, const DeviceClass*> served_by_;  // Null if it is only counted.
  absl::flat_hash_map<Symbol, PoolId> pool_of_slice_;
  absl::flat_hash_map<PoolId, std::map<Symbol, std::shared_ptr<const SliceInfo>>> slices_;
  absl::flat_hash_map<PoolId, std::shared_ptr<const Pool>> pools_;
  absl::flat_hash_map<Symbol, std::set<PoolId>> local_;  // By node.
  std::set<PoolId> roaming_;                             // With a device that is not of one node.
  std::set<PoolId> uncountable_;                         // Those, and pools with a shareable device.
  bool uncountable_changed_ = false;
  mutable absl::flat_hash_map<Symbol, std::vector<ReachedPool>> kept_;
  mutable Selectors selectors_;
};

}  // namespace basalt::dra
