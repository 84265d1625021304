#include "plugins/dra/claims.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/model/pod_life.h"

namespace basalt::dra {
namespace {

// The pods that wait for a claim to be made are the consumers of this name, which no claim can have.
ObjectName NameForTemplate(const Symbol& ns, const Symbol& name) { return {ns, Symbol("/" + name.str())}; }

const Queue* QueueOf(const Task& task) { return task.job != nullptr ? task.job->charged_queue() : nullptr; }

SharedAllocation AssumedBy(const Task& task, const ObjectName& name) {
  const auto* choice = task.allocations.Find<DeviceChoice>();
  if (choice == nullptr) return nullptr;
  const auto found = std::ranges::find(choice->claims, name, &DeviceChoice::OfClaim::name);
  return found == choice->claims.end() ? nullptr : found->allocation;
}

std::vector<ObjectName> NamesHeldBy(const Task& task) {
  std::vector<ObjectName> names;
  for (const ResourceClaimUse& use : task.pod.resource_claims) names.push_back(ClaimNameOf(task.pod, use));
  if (const auto* choice = task.allocations.Find<DeviceChoice>()) {
    for (const DeviceChoice::OfClaim& claim : choice->claims) {
      if (std::ranges::count(names, claim.name) == 0) names.push_back(claim.name);
    }
  }
  return names;
}

}  // namespace

ObjectName ClaimNameOf(const PodInfo& pod, const ResourceClaimUse& use) {
  return {pod.ns, use.name.empty() ? Symbol(absl::StrCat(pod.uid, "/", use.entry.view())) : use.name};
}

bool Claims::Entry::IsFirm() const {
  return (info && info->allocation) || (write && write->allocation) ||
         std::ranges::any_of(holders, [](const Holder& holder) { return !holder.task->assumed(); });
}

bool Claims::Entry::IsPaidFor(const Task& task) const {
  return std::ranges::any_of(holders, [&task](const Holder& holder) {
    return holder.pays && holder.task != &task && QueueOf(*holder.task) == QueueOf(task);
  });
}

void Claims::Refresh(const Cluster& cluster, Stores& stores, absl::Time now, bool first, Outdated& outdated) {
  is_local_ = stores.is_local();
  auto& templates = stores.Edit<ClaimTemplates>();
  for (const ObjectName& name : templates.TakeChanges(first)) {
    templates_.erase(name);
    if (const auto info = templates.Find(name)) templates_[name] = info->spec;
    if (const Entry* entry = Find(NameForTemplate(name.first, name.second)))
      std::ranges::copy(entry->consumers, std::back_inserter(outdated.tasks));
  }
  auto& writes = stores.Edit<PendingWrites>();
  if (first) {
    for (const auto& [name, write] : PendingWrites(writes).by_claim) NoteWrite(writes, name, write);
  }
  std::vector<ObjectName> changed = stores.Edit<ResourceClaims>().TakeChanges(first);
  if (next_expiry_ <= now) ExpireWrites(writes, now, changed);
  changed.insert(changed.end(), unsettled_.begin(), unsettled_.end());
  unsettled_.clear();
  std::ranges::sort(changed);
  changed.erase(std::ranges::unique(changed).begin(), changed.end());
  for (const ObjectName& name : changed) Follow(cluster, stores, name, outdated);
  outdated.refresh_at = std::min(outdated.refresh_at, next_expiry_);
}

void Claims::ExpireWrites(PendingWrites& store, absl::Time now, std::vector<ObjectName>& changed) {
  next_expiry_ = kNever;
  absl::erase_if(store.by_claim, [&](const auto& entry) {
    if (entry.second.expires <= now) {
      changed.push_back(entry.first);
    } else {
      next_expiry_ = std::min(next_expiry_, entry.second.expires);
    }
    return entry.second.expires <= now;
  });
}

void Claims::Follow(const Cluster& cluster, Stores& stores, const ObjectName& name, Outdated& outdated) {
  Entry& entry = entries_[name];
  auto& store = stores.Edit<ResourceClaims>();
  entry.info = store.Find(name);
  // There is no kube-controller-manager to do this.
  const bool has_lost_pods = entry.info && (!entry.departed.empty() ||
                                            (entry.consumers.empty() && !entry.info->reserved_for.empty()));
  if (is_local_ && has_lost_pods && entry.info->allocation && entry.holders.empty()) {
    store.Put({.ns = name.first, .name = name.second, .spec = entry.info->spec});
    entry.info = store.Find(name);
  }
  auto& writes = stores.Edit<PendingWrites>().by_claim;
  if (entry.write && (!entry.info || entry.info->version != entry.write->version)) writes.erase(name);
  if (!writes.contains(name)) entry.write.reset();
  if (writes.empty()) next_expiry_ = kNever;
  std::erase_if(entry.departed,
                [&entry](const std::string& uid) { return !entry.info || !entry.info->IsReservedFor(uid); });

  std::ranges::copy(entry.consumers, std::back_inserter(outdated.tasks));
  if (const Task* owner = entry.info ? cluster.FindTask(entry.info->owner) : nullptr)
    outdated.tasks.push_back(owner);
  const SharedAllocation before = entry.allocation;
  Update(name, entry);
  const Entry* after = Find(name);
  if (!before || (after != nullptr && after->allocation && after->allocation->results == before->results))
    return;
  outdated.events |= kResourcesFreed;
  // A node's pool nearly always has its name. If not, the node is only found a little later.
  for (const ClaimAllocation::Result& result : before->results)
    outdated.freed_nodes.push_back(result.pool.name);
}

void Claims::CountPod(const Task& task, int sign) {
  if (HasEnded(task.pod)) return;
  for (const ResourceClaimUse& use : task.pod.resource_claims) {
    const ObjectName name = use.name.empty() ? NameForTemplate(task.pod.ns, use.template_name)
                                             : ObjectName(task.pod.ns, use.name);
    Entry& entry = entries_[name];
    if (sign > 0) {
      entry.consumers.push_back(&task);
    } else {
      *std::ranges::find(entry.consumers, &task) = entry.consumers.back();
      entry.consumers.pop_back();
    }
    // The only pod of a named claim counts it among its requests, and one of several does not.
    if (use.template_name.empty() && entry.consumers.size() == (sign > 0 ? 2 : 1)) unsettled_.insert(name);
    Update(name, entry);
  }
}

void Claims::CountHolder(const Task& task, int sign) {
  if (task.pod.resource_claims.empty() && task.allocations.empty()) return;
  for (const ObjectName& name : NamesHeldBy(task)) {
    Entry& entry = entries_[name];
    if (sign > 0) {
      entry.holders.push_back({&task, !entry.IsPaidFor(task)});
    } else {
      const auto holder = std::ranges::find(entry.holders, &task, &Holder::task);
      if (!task.pod.node.empty() && entry.info) {
        if (std::ranges::count(entry.departed, task.pod.uid) == 0) entry.departed.push_back(task.pod.uid);
        if (is_local_) unsettled_.insert(name);
      }
      if (holder->pays && entry.holders.size() > 1) unsettled_.insert(name);
      entry.holders.erase(holder);
    }
    if (sign > 0) std::erase(entry.departed, task.pod.uid);
    Update(name, entry);
  }
}

void Claims::NoteWrite(PendingWrites& store, const ObjectName& name, const PendingWrite& write) {
  Entry& entry = entries_[name];
  entry.write = store.by_claim[name] = write;
  next_expiry_ = std::min(next_expiry_, write.expires);
  Update(name, entry);
}

void Claims::Update(const ObjectName& name, Entry& entry) {
  SharedAllocation allocation = entry.info ? entry.info->allocation : nullptr;
  if (!allocation && entry.write) allocation = entry.write->allocation;
  for (auto holder = entry.holders.begin(); !allocation && holder != entry.holders.end(); ++holder)
    allocation = AssumedBy(*holder->task, name);

  const auto list = [&](bool listed) {
    if (!entry.allocation) return;
    for (const ClaimAllocation::Result& result : entry.allocation->results) {
      InPool& pool = by_pool_[result.pool];
      pool.counted = nullptr;
      std::erase(pool.claims, &entry);
      if (listed) pool.claims.push_back(&entry);
      if (pool.claims.empty()) by_pool_.erase(result.pool);
    }
  };
  if (entry.allocation != allocation) list(false);
  entry.allocation = std::move(allocation);
  list(true);
  if (!entry.info && !entry.write && entry.consumers.empty() && entry.holders.empty()) entries_.erase(name);
}

const Claims::Entry* Claims::Find(const ObjectName& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

std::shared_ptr<const ClaimSpec> Claims::SpecOf(const PodInfo& pod, const ResourceClaimUse& use) const {
  if (use.name.empty()) {
    const auto found = templates_.find({pod.ns, use.template_name});
    return found == templates_.end() ? nullptr : found->second;
  }
  const Entry* entry = Find({pod.ns, use.name});
  return entry != nullptr && entry->info ? entry->info->spec : nullptr;
}

bool Claims::IsReleasing(const Entry& claim) const {
  const auto is_releasing = [](const Holder& holder) {
    return holder.task->presence() == Presence::kReleasing;
  };
  if (!std::ranges::all_of(claim.holders, is_releasing) || (claim.holders.empty() && claim.departed.empty()))
    return false;
  if (is_local_ || !claim.info) return true;
  // kube-controller-manager releases only such claims, and only once no pod at all has reserved them.
  return (claim.info->has_finalizer() || !claim.info->owner.empty()) &&
         std::ranges::all_of(claim.info->reserved_for, [&claim](const ResourceClaimInfo::Consumer& consumer) {
           return std::ranges::count(claim.departed, consumer.uid) > 0 ||
                  std::ranges::any_of(claim.holders,
                                      [&](const Holder& each) { return each.task->pod.uid == consumer.uid; });
         });
}

bool Claims::Counts(const Entry& claim, View view) const {
  if (view == View::kNone) return false;
  return view == View::kNow || (view == View::kSoon ? !IsReleasing(claim) : claim.IsFirm());
}

const PoolUsage& Claims::UsageOf(const std::shared_ptr<const Pool>& pool, View view) const {
  const auto found = by_pool_.find(pool->id);
  InPool& in_pool = found != by_pool_.end() ? found->second : unused_;
  if (std::exchange(in_pool.counted, pool) != pool) in_pool.usage = {};
  std::optional<PoolUsage>& usage = in_pool.usage.at(static_cast<size_t>(view));
  if (usage) return *usage;
  usage.emplace(*pool);
  for (const Entry* claim : in_pool.claims) {
    if (Counts(*claim, view)) usage->Add(*claim->allocation);
  }
  return *usage;
}

bool Claims::FitsBesideOthers(const Entry& claim, const Pool& pool, View view) const {
  PoolUsage usage(pool);
  for (const Entry* other : by_pool_.at(pool.id).claims) {
    if (other != &claim && Counts(*other, view)) usage.Add(*other->allocation);
  }
  return usage.Add(*claim.allocation);
}

}  // namespace basalt::dra
