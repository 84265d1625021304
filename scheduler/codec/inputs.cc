#include "scheduler/codec/inputs.h"

#include <algorithm>
#include <array>

#include "proto/k8s/objects.pb.h"
#include "scheduler/codec/cluster_objects.h"
#include "scheduler/codec/devices.h"
#include "scheduler/codec/fields.h"
#include "scheduler/codec/network_topology.h"
#include "scheduler/codec/quota.h"
#include "scheduler/codec/storage.h"

namespace basalt::codec {
namespace {

absl::StatusOr<ConfigMapInfo> DecodeConfigMap(absl::string_view bytes) {
  k8s::ConfigMap map;
  if (!map.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return absl::InvalidArgumentError("it is not a ConfigMap");
  return ConfigMapInfo{Symbol(map.metadata().namespace_()), Symbol(map.metadata().name()),
                       DecodeLabels(map.data())};
}

template <typename Store, auto kDecode>
absl::StatusOr<StoreUpdate> Into(absl::string_view bytes) {
  auto object = kDecode(bytes);
  if (!object.ok()) return object.status();
  return [object = *std::move(object)](Stores& stores) { stores.Edit<Store>().Put(object); };
}

template <typename Store>
void RemoveFrom(Stores& stores, const kube::ObjectKey& key) {
  stores.Edit<Store>().Remove(Symbol(key.ns), Symbol(key.name));
}

void RemoveHyperNode(Stores& stores, const kube::ObjectKey& key) {
  stores.Edit<HyperNodes>().Remove(Symbol(key.name));
}

void RemoveClaim(Stores& stores, const kube::ObjectKey& key) {
  stores.Edit<Storage>().RemoveClaim({Symbol(key.ns), Symbol(key.name)});
}

template <void (Storage::*kRemove)(const Symbol&)>
void RemoveByName(Stores& stores, const kube::ObjectKey& key) {
  (stores.Edit<Storage>().*kRemove)(Symbol(key.name));
}

// The plugin works out whom a change concerns.
template <typename Store, auto kDecode>
constexpr InputKind DeviceKind(const kube::Resource& resource) {
  return {.resource = resource,
          .decode = Into<Store, kDecode>,
          .remove = RemoveFrom<Store>,
          .events = 0,
          .always = true,
          .optional = true};
}

constexpr std::array kInputKinds = {
    InputKind{.resource = kube::kClaims,
              .decode = Into<Storage, DecodeClaim>,
              .remove = RemoveClaim,
              .always = true,
              .simulated = false},
    InputKind{.resource = kube::kVolumes,
              .decode = Into<Storage, DecodeVolume>,
              .remove = RemoveByName<&Storage::RemoveVolume>,
              .always = true,
              .simulated = false},
    InputKind{.resource = kube::kStorageClasses,
              .decode = Into<Storage, DecodeStorageClass>,
              .remove = RemoveByName<&Storage::RemoveClass>,
              .always = true,
              .simulated = false},
    InputKind{.resource = kube::kCsiNodes,
              .decode = Into<Storage, DecodeCsiNode>,
              .remove = RemoveByName<&Storage::RemoveLimits>,
              .always = true,
              .simulated = false},
    InputKind{.resource = kube::kBudgets,
              .decode = Into<Budgets, DecodeBudget>,
              .remove = RemoveFrom<Budgets>,
              .events = kVictimsChanged,
              .always = true,
              .optional = true},
    InputKind{.resource = kube::kQuotas,
              .decode = Into<Quotas, DecodeQuota>,
              .remove = RemoveFrom<Quotas>,
              .events = kQuotaChanged,
              .optional = true,
              .simulated = false},
    InputKind{.resource = kube::kHyperNodes,
              .decode = Into<HyperNodes, DecodeHyperNode>,
              .remove = RemoveHyperNode,
              .always = true,
              .optional = true},
    DeviceKind<DeviceClasses, DecodeDeviceClass>(kube::kDeviceClasses),
    DeviceKind<Slices, DecodeSlice>(kube::kSlices),
    DeviceKind<ResourceClaims, DecodeResourceClaim>(kube::kResourceClaims),
    DeviceKind<ClaimTemplates, DecodeClaimTemplate>(kube::kClaimTemplates),
    InputKind{.resource = kube::kConfigMaps,
              .decode = Into<ConfigMaps, DecodeConfigMap>,
              .remove = RemoveFrom<ConfigMaps>,
              .optional = true},
};

}  // namespace

absl::Span<const InputKind> InputKinds() { return kInputKinds; }

const InputKind* FindInputKind(absl::string_view kind) {
  const auto* found =
      std::ranges::find(kInputKinds, kind, [](const InputKind& each) { return each.resource.kind; });
  return found == kInputKinds.end() ? nullptr : found;
}

}  // namespace basalt::codec
