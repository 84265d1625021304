#include "scheduler/codec/manifests/built_in.h"

#include <algorithm>

#include "proto/k8s/objects.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/codec/manifests/converter.h"
#include "scheduler/codec/manifests/defaults.h"

namespace basalt::manifests {
namespace {

struct BuiltInKind {
  kube::Resource resource;
  absl::string_view message;
  bool namespaced = true;
};

constexpr BuiltInKind kBuiltInKinds[] = {
    {kube::kBatchJobs, "BatchJob"},
    {kube::kBudgets, "PodDisruptionBudget"},
    {kube::kClaims, "PersistentVolumeClaim"},
    {kube::kConfigMaps, "ConfigMap"},
    {kube::kCsiNodes, "CsiNode", false},
    {kube::kDaemonSets, "DaemonSet"},
    {kube::kDeployments, "ReplicaSet"},  // Its controller copies the annotations and the replicas there.
    {kube::kLeases, "Lease"},
    {kube::kNamespaces, "Namespace", false},
    {kube::kNodes, "Node", false},
    {kube::kPods, "Pod"},
    {kube::kPriorityClasses, "PriorityClass", false},
    {kube::kQuotas, "ResourceQuota"},
    {kube::kReplicaSets, "ReplicaSet"},
    {kube::kStatefulSets, "StatefulSet"},
    {kube::kStorageClasses, "StorageClass", false},
    {kube::kVolumes, "PersistentVolume", false},
};

const BuiltInKind* FindBuiltIn(const kube::Resource& resource) {
  const BuiltInKind* found = std::ranges::find_if(kBuiltInKinds, [&resource](const BuiltInKind& each) {
    return each.resource.api_version == resource.api_version && each.resource.kind == resource.kind;
  });
  return found == std::end(kBuiltInKinds) ? nullptr : found;
}

k8s::Node ReadNode(const Field& object) {
  k8s::Node node;
  BASALT_CHECK(node.ParseFromString(ConvertToProtobuf("Node", object)));
  const Field status = object["status"];
  if (!status["allocatable"] && !status["capacity"]) status["allocatable"].Refuse("is missing");
  ApplyDefaults(node);
  return node;
}

std::string ConvertWithDefaults(const BuiltInKind& kind, const Field& object) {
  if (kind.message == "Pod") return ReadPod(object).SerializeAsString();
  if (kind.message == "Node") return ReadNode(object).SerializeAsString();
  return ConvertToProtobuf(kind.message, object);
}

}  // namespace

bool HasProtobufForm(const kube::Resource& resource) { return FindBuiltIn(resource) != nullptr; }

std::string ToProtobuf(const kube::Resource& resource, const Field& object) {
  const BuiltInKind* kind = FindBuiltIn(resource);
  BASALT_CHECK(kind != nullptr);
  // Every kind has its metadata in field 1, and a parser merges a field that comes twice.
  k8s::Namespace names;
  names.mutable_metadata()->set_name(NameOf(object));
  names.mutable_metadata()->set_namespace_(kind->namespaced ? object["metadata"]["namespace"].Text("default")
                                                            : "");
  return ConvertWithDefaults(*kind, object) + names.SerializeAsString();
}

Json KeepKnownFields(const kube::Resource& resource, JsonView object) {
  const BuiltInKind* kind = FindBuiltIn(resource);
  BASALT_CHECK(kind != nullptr);
  return KeepConvertedFields(kind->message, object);
}

k8s::Pod ReadPodAsWritten(const Field& pod) {
  k8s::Pod message;
  BASALT_CHECK(message.ParseFromString(ConvertToProtobuf("Pod", pod)));
  if (message.spec().containers().empty()) pod["spec"]["containers"].Refuse("is missing");
  return message;
}

k8s::Pod ReadPod(const Field& pod) {
  k8s::Pod message = ReadPodAsWritten(pod);
  ApplyDefaults(message);
  return message;
}

void PutEntry(Entries& entries, absl::string_view key, absl::string_view value) {
  const auto found = std::ranges::find(entries, std::string(key), &k8s::StringEntry::key);
  k8s::StringEntry& entry = found != entries.end() ? *found : *entries.Add();
  entry.set_key(std::string(key));
  entry.set_value(std::string(value));
}

}  // namespace basalt::manifests
