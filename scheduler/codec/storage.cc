#include "scheduler/codec/storage.h"

#include "proto/k8s/storage.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/base/json.h"
#include "scheduler/codec/selectors.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/kube/requests.h"
#include "scheduler/model/objects.h"
#include "scheduler/model/quantity.h"

namespace basalt::codec {
namespace {

constexpr absl::string_view kBindCompleted = "pv.kubernetes.io/bind-completed";
constexpr absl::string_view kOldClassName = "volume.beta.kubernetes.io/storage-class";

// The built-in volume types that a CSI driver has taken over, and that count against its limit.
struct Migration {
  absl::string_view provisioner;
  bool (k8s::PersistentVolume::Source::*is_used)() const;
  absl::string_view driver;
};
using VolumeSource = k8s::PersistentVolume::Source;
constexpr Migration kMigrations[] = {
    {"kubernetes.io/gce-pd", &VolumeSource::has_gce_persistent_disk, "pd.csi.storage.gke.io"},
    {"kubernetes.io/aws-ebs", &VolumeSource::has_aws_elastic_block_store, "ebs.csi.aws.com"},
    {"kubernetes.io/cinder", &VolumeSource::has_cinder, "cinder.csi.openstack.org"},
    {"kubernetes.io/azure-disk", &VolumeSource::has_azure_disk, "disk.csi.azure.com"}};

uint8_t DecodeAccessMode(absl::string_view mode) {
  if (mode == "ReadWriteOnce") return VolumeTraits::kOnce;
  if (mode == "ReadOnlyMany") return VolumeTraits::kReadOnlyMany;
  return mode == "ReadWriteMany" ? VolumeTraits::kMany : VolumeTraits::kOncePod;
}

template <typename Object>
VolumeTraits DecodeTraits(const Object& object, const Repeated<k8s::QuantityEntry>& size) {
  const std::string* old_class = FindValue(object.metadata().annotations(), kOldClassName);
  VolumeTraits traits{
      .storage_class = Symbol(old_class != nullptr ? *old_class : object.spec().storage_class_name()),
      .attributes_class = Symbol(object.spec().volume_attributes_class_name()),
      .block = object.spec().volume_mode() == "Block"};
  for (const std::string& mode : object.spec().access_modes()) traits.access_modes |= DecodeAccessMode(mode);
  for (const k8s::QuantityEntry& entry : size) {
    if (entry.key() == "storage")
      traits.bytes = ParseAmount(ResourceName::Memory(), entry.value().text()).value_or(0);
  }
  return traits;
}

}  // namespace

absl::StatusOr<ClaimInfo> DecodeClaim(absl::string_view bytes) {
  k8s::PersistentVolumeClaim wire;
  BASALT_RETURN_IF_ERROR(kube::ParseMessage(bytes, wire));
  const k8s::ObjectMeta& meta = wire.metadata();
  ClaimInfo claim{.key = {Symbol(meta.namespace_()), Symbol(meta.name())},
                  .uid = meta.uid(),
                  .version = meta.resource_version(),
                  .traits = DecodeTraits(wire, wire.spec().resources().requests()),
                  .volume = Symbol(wire.spec().volume_name()),
                  .lost = wire.status().phase() == "Lost",
                  .deleted = DecodeTime(meta.deletion_timestamp()) != kNever};
  claim.bound = !claim.volume.empty() && FindValue(meta.annotations(), kBindCompleted) != nullptr;
  if (const std::string* node = FindValue(meta.annotations(), kSelectedNodeKey))
    claim.selected_node = Symbol(*node);
  if (wire.spec().has_selector()) claim.selector = DecodeSelector(wire.spec().selector());
  for (const k8s::OwnerReference& owner : meta.owner_references()) {
    if (owner.controller()) claim.controller_uid = owner.uid();
  }
  return claim;
}

absl::StatusOr<VolumeInfo> DecodeVolume(absl::string_view bytes) {
  k8s::PersistentVolume wire;
  BASALT_RETURN_IF_ERROR(kube::ParseMessage(bytes, wire));
  const k8s::ObjectMeta& meta = wire.metadata();
  const k8s::PersistentVolume::Spec& spec = wire.spec();
  VolumeInfo volume{
      .name = Symbol(meta.name()),
      .version = meta.resource_version(),
      .labels = DecodeLabels(meta.labels()),
      .traits = DecodeTraits(wire, spec.capacity()),
      .driver = Symbol(spec.source().csi().driver()),
      .claim = {Symbol(spec.claim_ref().namespace_()), Symbol(spec.claim_ref().name())},
      .claim_uid = spec.claim_ref().uid(),
      .available = wire.status().phase() == "Available" && DecodeTime(meta.deletion_timestamp()) == kNever};
  for (const Migration& migration : kMigrations) {
    if ((spec.source().*migration.is_used)()) volume.driver = Symbol(migration.driver);
  }
  if (spec.node_affinity().has_required()) {
    volume.required_nodes.emplace();
    for (const auto& term : spec.node_affinity().required().terms())
      volume.required_nodes->push_back(DecodeNodeTerm(term));
  }
  return volume;
}

absl::StatusOr<StorageClassInfo> DecodeStorageClass(absl::string_view bytes) {
  k8s::StorageClass wire;
  BASALT_RETURN_IF_ERROR(kube::ParseMessage(bytes, wire));
  StorageClassInfo info{.name = Symbol(wire.metadata().name()),
                        .waits_for_consumer = wire.volume_binding_mode() == "WaitForFirstConsumer"};
  if (wire.provisioner() != "kubernetes.io/no-provisioner") info.provisioner = Symbol(wire.provisioner());
  for (const Migration& migration : kMigrations) {
    if (wire.provisioner() == migration.provisioner) info.provisioner = Symbol(migration.driver);
  }
  for (const k8s::StorageClass::Topology& topology : wire.allowed_topologies()) {
    Selector& term = info.topologies.emplace_back();
    for (const auto& each : topology.match_label_expressions()) {
      term.requirements.push_back({.key = Symbol(each.key()), .values = DecodeNames(each.values())});
    }
  }
  return info;
}

absl::StatusOr<AttachLimits> DecodeCsiNode(absl::string_view bytes) {
  k8s::CsiNode wire;
  BASALT_RETURN_IF_ERROR(kube::ParseMessage(bytes, wire));
  AttachLimits limits{.node = Symbol(wire.metadata().name())};
  for (const k8s::CsiNode::Driver& driver : wire.spec().drivers()) {
    if (driver.allocatable().has_count())
      limits.by_driver.emplace_back(driver.name(), driver.allocatable().count());
  }
  return limits;
}

}  // namespace basalt::codec
