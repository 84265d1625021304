#include "plugins/dra/accounting.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "plugins/dra/needs.h"
#include "plugins/dra/shares.h"
#include "plugins/shares/queue_keys.h"

namespace basalt::dra {
namespace {

// More than a node's pods could ask for.
constexpr Amount kSharesOfDevice = 1000;

void AddDevices(const DeviceClass& device_class, Amount count, Resources& requests) {
  if (!device_class.countable) return;
  requests += {{device_class.resource, count}};
  if (device_class.counts_as) requests += {{*device_class.counts_as, count}};
}

}  // namespace

void Accounting::Refresh(const Cluster& cluster, Outdated& outdated) {
  if (std::exchange(queues_version_, cluster.queues_version()) == cluster.queues_version()) return;
  std::vector<ResourceName> keys;
  dimensions_.clear();
  for (const ResourceName& key : PartialKeysOf(cluster)) {
    const absl::string_view name = key.view().substr(0, key.view().find('@'));
    const absl::string_view base = BaseOf(name);
    if (base == name || std::ranges::count(keys, name, &ResourceName::view) > 0) continue;
    dimensions_.push_back({keys.emplace_back(name), ResourceName(base),
                           std::string(name.substr(0, name.size() - base.size() - 1))});
  }
  outdated.everything |= std::exchange(dimension_keys_, keys) != keys;
}

void Accounting::AddLeastOf(const ClaimSpec& spec, Resources& requests) const {
  for (const ClaimSpec::Request& request : spec.requests) {
    if (request.alternatives.size() != 1 || !spec.fault.empty()) continue;
    const ClaimSpec::Alternative& only = request.alternatives.front();
    const DeviceClass* device_class = inventory_.FindClass(only.device_class);
    if (device_class != nullptr && !only.admin_access)
      AddDevices(*device_class, only.all ? 1 : only.count, requests);
  }
}

void Accounting::AddPossibleCharges(const ClaimSpec& spec, Resources& possible) const {
  for (const ClaimSpec::Request& request : spec.requests) {
    for (const ClaimSpec::Alternative& each : request.alternatives) {
      const DeviceClass* device_class = inventory_.FindClass(each.device_class);
      if (device_class == nullptr || each.admin_access) continue;
      possible.Set(device_class->resource, 1);
      if (device_class->counts_as) possible.Set(*device_class->counts_as, 1);
    }
  }
}

void Accounting::DeriveShape(const PodInfo& pod, Shape& shape) const {
  pod.shape->requests.ForEach([&](const ResourceName& resource, Amount amount) {
    const DeviceClass* device_class = inventory_.ClassServing(resource);
    if (device_class == nullptr || device_class->counts_as == resource) return;
    AddDevices(*device_class, amount, shape.requests);
    shape.possible_charges.Set(device_class->resource, 1);
  });
  std::string digest;
  for (const ResourceClaimUse& use : pod.resource_claims) {
    if (use.entry.empty()) continue;
    const std::shared_ptr<const ClaimSpec> spec = claims_.SpecOf(pod, use);
    absl::StrAppend(&digest, spec ? spec->text.view() : "", ";");
    if (spec) AddPossibleCharges(*spec, shape.possible_charges);
    // A claim that several pods share is charged to whichever has a node first.
    const auto is_other = [&pod](const Task* task) { return task->pod.uid != pod.uid; };
    if (spec &&
        (use.name.empty() || std::ranges::none_of(claims_.Find({pod.ns, use.name})->consumers, is_other)))
      AddLeastOf(*spec, shape.requests);
  }
  shape.claims_digest = Symbol(digest);
  if (shape.unsupported.view() == kNeedsResourceClaim) shape.unsupported = {};
}

void Accounting::DeriveNode(NodeInfo& node) const {
  for (const auto& [pool, members] : inventory_.PoolsOn(node)) {
    // A pool that cannot be used counts too, so that the filter gets to say what is wrong with it.
    for (const size_t index : members) {
      const Pool::Member& member = pool->members[index];
      (ChargeFor(member, nullptr) + member.implicit)
          .ForEach([&](const ResourceName& resource, Amount amount) {
            // Containers may ask for a share under that name, and it is the filter that limits them.
            const bool counts_shares =
                member.device->shareable && inventory_.ClassServing(resource) != nullptr;
            node.allocatable += {{resource, counts_shares ? kSharesOfDevice : amount}};
          });
    }
  }
}

Resources Accounting::ChargeFor(const Pool::Member& member, const NamedQuantities* consumed) const {
  Resources charge = member.charge;
  for (const Dimension& dimension : dimensions_) {
    for (const Device::Capacity& capacity : member.device->capacities) {
      if (member.charge[dimension.device_class] == 0 || !Names(dimension.capacity, capacity)) continue;
      Millis amount = capacity.value;
      if (consumed != nullptr) {
        const auto own = std::ranges::find(*consumed, capacity.key, &NamedQuantities::value_type::first);
        amount = own == consumed->end() ? 0 : own->second;
      }
      charge.Set(dimension.key, ToAmount(dimension.key, amount));
    }
  }
  return charge;
}

Resources Accounting::ChargeFor(const ClaimAllocation& allocation) const {
  Resources charge;
  for (const ClaimAllocation::Result& result : allocation.results) {
    const std::shared_ptr<const Pool> pool = result.admin_access ? nullptr : inventory_.FindPool(result.pool);
    if (const std::optional<size_t> index = pool ? pool->IndexOf(result.device) : std::nullopt)
      charge += ChargeFor(pool->members[*index], result.is_share ? &result.consumed : nullptr);
  }
  return charge;
}

void Accounting::AddCharge(const Task& task, const Node& node, Resources& charge) const {
  DeviceChoice choice;
  if (task.node == nullptr) {
    choice = Needs(inventory_, claims_, task.pod).Choose(node);
  } else if (const auto* own = task.allocations.Find<DeviceChoice>()) {
    choice = *own;
  } else {
    for (const ResourceClaimUse& use : task.pod.resource_claims)
      choice.claims.push_back(
          {.name = ClaimNameOf(task.pod, use), .for_extended_resources = use.entry.empty()});
  }
  Resources claimed;
  Resources extended;
  for (const DeviceChoice::OfClaim& claim : choice.claims) {
    const Claims::Entry* entry = claims_.Find(claim.name);
    const SharedAllocation& allocation =
        entry != nullptr && entry->allocation ? entry->allocation : claim.allocation;
    if (allocation && (entry == nullptr || !entry->IsPaidFor(task)))
      (claim.for_extended_resources ? extended : claimed) += ChargeFor(*allocation);
  }
  (claimed + extended).ForEach([&](const ResourceName& resource, Amount /*amount*/) {
    const Amount asked = std::max(extended[resource], task.pod.stated_requests()[resource]);
    charge.Set(resource, std::max(charge[resource], SaturatingAdd(claimed[resource], asked)));
  });
}

}  // namespace basalt::dra
