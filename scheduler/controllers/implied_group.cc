#include "scheduler/controllers/implied_group.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "proto/k8s/objects.pb.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/queue.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/model/check.h"
#include "scheduler/model/names.h"

namespace basalt {
namespace {

using kube::Json;

constexpr absl::string_view kInheritedLabels[] = {kPreemptableKey, kCooldownKey};
constexpr absl::string_view kInheritedAnnotations[] = {
    kPreemptableKey, kCooldownKey, "volcano.sh/revocable-zone", "volcano.sh/jdb-min-available",
    "volcano.sh/jdb-max-unavailable"};

bool IsA(const codec::Owner& owner, const kube::Resource& resource) {
  return owner.api_version == resource.api_version && owner.kind == resource.kind;
}

absl::string_view Value(const Labels& labels, absl::string_view key) {
  const Symbol* value = labels.Find(Symbol(key));
  return value == nullptr ? "" : value->view();
}

void CopyIfSet(const Labels& from, absl::string_view key, Json& to) {
  if (const Symbol* value = from.Find(Symbol(key))) to.Set(key, value->view());
}

Json Metadata(const PodInfo& pod, const codec::Owner& owner, const Workload& workload) {
  Json labels = Json::Object();
  for (const absl::string_view key : kInheritedLabels) CopyIfSet(pod.labels, key, labels);
  Json annotations = Json::Object();
  for (const auto& [key, value] : workload.annotations) annotations.Set(key.view(), value.view());
  for (const absl::string_view key : kInheritedAnnotations) CopyIfSet(pod.annotations, key, annotations);

  const Json reference = Json::Object({{"apiVersion", owner.api_version},
                                       {"kind", owner.kind},
                                       {"name", owner.name},
                                       {"uid", owner.uid},
                                       {"controller", true}});
  return Json::Object({{"namespace", pod.ns.view()},
                       {"name", pod.group.view()},
                       {"labels", labels},
                       {"annotations", annotations},
                       {"ownerReferences", Json::Array({reference})}});
}

// Null unless the pod asks for one.
Json NetworkTopology(const PodInfo& pod) {
  const absl::string_view mode = Value(pod.annotations, codec::kTopologyMode);
  const absl::string_view tier = Value(pod.annotations, codec::kTopologyTier);
  if (mode.empty() && tier.empty()) return {};
  Json topology = Json::Object({{"mode", absl::EqualsIgnoreCase(mode, "soft") ? "soft" : "hard"}});
  if (int32_t number = 0; absl::SimpleAtoi(tier, &number) && number >= 0) {
    topology.Set("highestTierAllowed", number);
  }
  return topology;
}

}  // namespace

std::optional<kube::Resource> WorkloadResource(const codec::Owner& owner) {
  for (const auto& resource :
       {kube::kReplicaSets, kube::kStatefulSets, kube::kDaemonSets, kube::kBatchJobs}) {
    if (IsA(owner, resource) && !owner.name.empty()) return resource;
  }
  return std::nullopt;
}

absl::StatusOr<Workload> DecodeWorkload(const absl::StatusOr<std::string>& reply, const codec::Owner& owner) {
  if (absl::IsNotFound(reply.status())) return Workload{.exists = false};
  if (!reply.ok()) return reply.status();
  k8s::Workload wire;
  BASALT_RETURN_IF_ERROR(kube::DecodeProtobuf(*reply, wire));
  if (wire.metadata().uid() != owner.uid) return Workload{.exists = false};

  Workload workload{.exists = !wire.metadata().has_deletion_timestamp()};
  for (const k8s::StringEntry& entry : wire.metadata().annotations()) {
    if (absl::StartsWith(entry.key(), "volcano.sh/")) {
      workload.annotations.Set(Symbol(entry.key()), Symbol(entry.value()));
    }
    int32_t minimum = 0;
    if (entry.key() == codec::kGroupMinMember && absl::SimpleAtoi(entry.value(), &minimum) && minimum >= 0) {
      workload.min_member = minimum;
    }
  }
  return workload;
}

Json ImpliedGroup(const PodInfo& pod, const codec::Owner& owner, const Workload& workload) {
  const absl::string_view queue = Value(pod.annotations, codec::kQueueName);
  Json spec =
      Json::Object({{"minMember", workload.min_member},
                    {"minResources", codec::EncodeResources(pod.shape->requests.Times(workload.min_member))},
                    {"queue", queue.empty() ? codec::kDefaultQueue : queue}});
  if (!pod.priority_class.empty()) spec.Set("priorityClassName", pod.priority_class.view());
  if (Json topology = NetworkTopology(pod); topology.view()) spec.Set("networkTopology", std::move(topology));
  return Json::Object({{"apiVersion", kube::kPodGroups.api_version},
                       {"kind", kube::kPodGroups.kind},
                       {"metadata", Metadata(pod, owner, workload)},
                       {"spec", spec}});
}

}  // namespace basalt
