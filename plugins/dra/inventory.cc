#include "plugins/dra/inventory.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "plugins/constraints/node_match.h"

namespace basalt::dra {
namespace {

bool IsCountable(const Device& device) { return !device.reach.node.empty() && !device.shareable; }

// The makers' classes say so themselves, but an API server drops the field while its feature gate is off.
std::optional<ResourceName> CountedAs(const DeviceClassInfo& info) {
  if (!info.extended_resource.empty()) return ResourceName(info.extended_resource.view());
  if (info.name.view() == "gpu.nvidia.com") return ResourceName("nvidia.com/gpu");
  if (info.name.view() == "gpu.amd.com") return ResourceName("amd.com/gpu");
  return std::nullopt;
}

}  // namespace

bool Reaches(const NodeReach& reach, const NodeInfo& node) {
  return reach.node.empty() ? MatchesRequiredNodes({}, reach.terms, node) : reach.node == node.name;
}

void Inventory::Refresh(Stores& stores, bool first, Outdated& outdated) {
  std::set<PoolId> changed;
  auto& slices = stores.Edit<Slices>();
  for (const ObjectName& name : slices.TakeChanges(first)) {
    if (const auto known = pool_of_slice_.extract(name.second))
      slices_[*changed.insert(known.mapped()).first].erase(name.second);
    if (const std::shared_ptr<const SliceInfo> slice = slices.Find(name)) {
      changed.insert(pool_of_slice_[name.second] = slice->pool);
      slices_[slice->pool][name.second] = slice;
    }
  }
  if (const std::vector<ObjectName> classes = stores.Edit<DeviceClasses>().TakeChanges(first);
      !classes.empty()) {
    ReadClasses(stores.Get<DeviceClasses>(), classes);
    for (const auto& [id, own] : slices_) changed.insert(id);
    outdated.everything = uncountable_changed_ = true;
  }
  for (const PoolId& id : changed) Rebuild(id, outdated);
  if (std::exchange(uncountable_changed_, false)) outdated.everything |= FindCountableClasses();
}

void Inventory::ReadClasses(const DeviceClasses& store, const std::vector<ObjectName>& changed) {
  for (const ObjectName& name : changed) {
    classes_.erase(name.second);
    if (const std::shared_ptr<const DeviceClassInfo> info = store.Find(name))
      classes_[name.second] = {info, ResourceName("deviceclass.resource.kubernetes.io/" + name.second.str()),
                               ResourceName("deviceclass/" + name.second.str()), CountedAs(*info)};
  }
  served_by_.clear();
  for (const auto& [name, own] : classes_) {
    served_by_[own.implicit] = &own;
    if (!own.counts_as) continue;
    const DeviceClass*& server = served_by_[*own.counts_as];
    if (!own.info->extended_resource.empty() &&
        (server == nullptr || server->info->created < own.info->created))
      server = &own;
  }
}

void Inventory::Rebuild(const PoolId& id, Outdated& outdated) {
  if (const auto old = pools_.extract(id)) List(*old.mapped(), /*present=*/false, outdated);
  std::vector<std::shared_ptr<const SliceInfo>> slices;
  for (const auto& [name, slice] : slices_[id]) slices.push_back(slice);
  if (slices.empty()) {
    slices_.erase(id);
    return;
  }
  const std::shared_ptr<Pool> pool = Pool::Of(slices);
  Classify(*pool);
  List(*(pools_[id] = pool), /*present=*/true, outdated);
}

void Inventory::List(const Pool& pool, bool present, Outdated& outdated) {
  const auto list = [&](std::set<PoolId>& ids) {
    return present ? ids.insert(pool.id).second : ids.erase(pool.id) > 0;
  };
  for (const Pool::Member& member : pool.members) {
    const Symbol& node = member.device->reach.node;
    if (!IsCountable(*member.device)) uncountable_changed_ |= list(uncountable_);
    if (node.empty() && list(roaming_)) {
      kept_.clear();
      outdated.everything = true;
    } else if (!node.empty() && list(local_[node])) {
      kept_.erase(node);
      outdated.nodes.push_back(node);
    }
    if (const auto ids = local_.find(node); ids != local_.end() && ids->second.empty()) local_.erase(ids);
  }
}

void Inventory::Classify(Pool& pool) const {
  for (size_t index = 0; index < pool.members.size(); ++index) {
    for (const auto& [name, own] : classes_) {
      if (!pool.Matches(selectors_, own.info->selectors, index).matches) continue;
      pool.members[index].charge.Set(own.resource, 1);
      pool.members[index].implicit.Set(own.implicit, 1);
      if (own.counts_as) pool.members[index].charge.Set(*own.counts_as, 1);
    }
  }
}

bool Inventory::FindCountableClasses() {
  Resources uncountable;
  for (const PoolId& id : uncountable_) {
    for (const Pool::Member& member : pools_.at(id)->members) {
      if (!IsCountable(*member.device)) uncountable = uncountable.Max(member.charge);
    }
  }
  bool changed = false;
  for (auto& [name, own] : classes_) {
    const bool countable = uncountable[own.resource] == 0;
    changed |= std::exchange(own.countable, countable) != countable;
  }
  return changed;
}

const DeviceClass* Inventory::FindClass(const Symbol& name) const {
  const auto found = classes_.find(name);
  return found == classes_.end() ? nullptr : &found->second;
}

std::shared_ptr<const Pool> Inventory::FindPool(const PoolId& id) const {
  const auto found = pools_.find(id);
  return found == pools_.end() ? nullptr : found->second;
}

const DeviceClass* Inventory::ClassServing(const ResourceName& resource) const {
  const auto found = served_by_.find(resource);
  return found == served_by_.end() ? nullptr : found->second;
}

std::vector<ReachedPool> Inventory::PoolsOn(const NodeInfo& node) const {
  std::set<PoolId> ids = roaming_;
  if (const auto local = local_.find(node.name); local != local_.end())
    ids.insert(local->second.begin(), local->second.end());
  std::vector<ReachedPool> pools;
  for (const PoolId& id : ids) {
    ReachedPool reached{pools_.at(id)};
    for (size_t index = 0; index < reached.pool->members.size(); ++index) {
      if (Reaches(reached.pool->members[index].device->reach, node)) reached.members.push_back(index);
    }
    if (!reached.members.empty()) pools.push_back(std::move(reached));
  }
  return pools;
}

const std::vector<ReachedPool>& Inventory::KeptPoolsOn(const NodeInfo& node) const {
  const auto [entry, is_new] = kept_.try_emplace(node.name);
  if (is_new) entry->second = PoolsOn(node);
  return entry->second;
}

}  // namespace basalt::dra
