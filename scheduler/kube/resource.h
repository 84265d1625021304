#pragma once

#include <compare>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace basalt::kube {

// One kind of object that the API server serves.
struct Resource {
  absl::string_view api_version;
  absl::string_view kind;
  absl::string_view plural;
  bool custom =
      false;  // It is read as JSON, which is all that custom resources speak, and a cluster may lack it.
};

inline constexpr Resource kConfigMaps{"v1", "ConfigMap", "configmaps"};
inline constexpr Resource kEvents{"v1", "Event", "events"};
inline constexpr Resource kNamespaces{"v1", "Namespace", "namespaces"};
inline constexpr Resource kNodes{"v1", "Node", "nodes"};
inline constexpr Resource kClaims{"v1", "PersistentVolumeClaim", "persistentvolumeclaims"};
inline constexpr Resource kVolumes{"v1", "PersistentVolume", "persistentvolumes"};
inline constexpr Resource kCsiNodes{"storage.k8s.io/v1", "CSINode", "csinodes"};
inline constexpr Resource kStorageClasses{"storage.k8s.io/v1", "StorageClass", "storageclasses"};
inline constexpr Resource kPods{"v1", "Pod", "pods"};
inline constexpr Resource kQuotas{"v1", "ResourceQuota", "resourcequotas"};
inline constexpr Resource kSecrets{"v1", "Secret", "secrets"};
inline constexpr Resource kServices{"v1", "Service", "services"};
inline constexpr Resource kNetworkPolicies{"networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"};
inline constexpr Resource kDefinitions{"apiextensions.k8s.io/v1", "CustomResourceDefinition",
                                       "customresourcedefinitions"};
inline constexpr Resource kDaemonSets{"apps/v1", "DaemonSet", "daemonsets"};
inline constexpr Resource kDeployments{"apps/v1", "Deployment", "deployments"};
inline constexpr Resource kReplicaSets{"apps/v1", "ReplicaSet", "replicasets"};
inline constexpr Resource kStatefulSets{"apps/v1", "StatefulSet", "statefulsets"};
inline constexpr Resource kBatchJobs{"batch/v1", "Job", "jobs"};
inline constexpr Resource kLeases{"coordination.k8s.io/v1", "Lease", "leases"};
inline constexpr Resource kBudgets{"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"};
inline constexpr Resource kPriorityClasses{"scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"};
inline constexpr Resource kDeviceClasses{"resource.k8s.io/v1", "DeviceClass", "deviceclasses", true};
inline constexpr Resource kResourceClaims{"resource.k8s.io/v1", "ResourceClaim", "resourceclaims", true};
inline constexpr Resource kClaimTemplates{"resource.k8s.io/v1", "ResourceClaimTemplate",
                                          "resourceclaimtemplates", true};
inline constexpr Resource kSlices{"resource.k8s.io/v1", "ResourceSlice", "resourceslices", true};
inline constexpr Resource kPodGroups{"scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups", true};
inline constexpr Resource kQueues{"scheduling.volcano.sh/v1beta1", "Queue", "queues", true};
inline constexpr Resource kHyperNodes{"topology.volcano.sh/v1alpha1", "HyperNode", "hypernodes", true};
inline constexpr Resource kJobs{"batch.volcano.sh/v1alpha1", "Job", "jobs", true};
inline constexpr Resource kCronJobs{"batch.volcano.sh/v1alpha1", "CronJob", "cronjobs", true};
inline constexpr Resource kCommands{"bus.volcano.sh/v1alpha1", "Command", "commands", true};

// Names one object of a known kind. `ns` is empty for kinds that have no namespace.
struct ObjectKey {
  std::string ns;
  std::string name;

  std::string ToString() const { return ns.empty() ? name : ns + "/" + name; }

  friend auto operator<=>(const ObjectKey&, const ObjectKey&) = default;
  template <typename H>
  friend H AbslHashValue(H hash, const ObjectKey& key) {
    return H::combine(std::move(hash), key.ns, key.name);
  }
};

// Tells an object from others that have had its name.
struct ObjectId : ObjectKey {
  std::string uid;
};

// One version of an object, kept as the starting point of an update.
struct Revision {
  std::string version;
  std::string body;  // JSON text, or a Protobuf message without its envelope.
};

}  // namespace basalt::kube
