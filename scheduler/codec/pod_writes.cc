#include "scheduler/codec/pod_writes.h"

#include <algorithm>

#include "proto/k8s/core.pb.h"
#include "proto/k8s/objects.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/base/json.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/fields.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/kube/requests.h"
#include "scheduler/model/checkpoint.h"

namespace basalt::codec {
namespace {

constexpr kube::Resource kBindings{"v1", "Binding", "bindings"};
constexpr char kUnreadyReason[] = "Evict";
constexpr char kDisruptionReason[] = "PreemptionByScheduler";

struct Condition {
  const char* type;
  const char* status;
  absl::string_view reason;
  absl::string_view message;
};

void SetCondition(k8s::Pod& pod, const Condition& wanted, absl::Time now) {
  auto& conditions = *pod.mutable_status()->mutable_conditions();
  const auto found = std::ranges::find(conditions, wanted.type, &k8s::Condition::type);
  k8s::Condition& condition = found != conditions.end() ? *found : *conditions.Add();
  if (condition.status() != wanted.status) *condition.mutable_last_transition_time() = kube::ToWire(now);
  condition.set_type(wanted.type);
  condition.set_status(wanted.status);
  condition.set_reason(std::string(wanted.reason));
  condition.set_message(std::string(wanted.message));
}

bool IsDisruptionMark(const k8s::Condition& condition) {
  return (condition.type() == "Ready" && condition.reason() == kUnreadyReason) ||
         (condition.type() == "DisruptionTarget" && condition.reason() == kDisruptionReason);
}

k8s::Pod ParseKnownPod(const std::string& body) {
  k8s::Pod pod;
  BASALT_CHECK(pod.ParseFromString(body));
  return pod;
}

kube::Request ReplaceStatus(const k8s::Pod& pod) {
  return kube::ReplaceStatus(kube::kPods, {pod.metadata().namespace_(), pod.metadata().name()},
                             kube::EncodeProtobuf(kube::kPods, pod));
}

// A UID cannot change, so this fails on a pod that has taken the name.
kube::Request Annotate(const kube::ObjectId& pod, const Json& annotations) {
  const Json meta = Json::Object({{"uid", pod.uid}, {"annotations", annotations}});
  return kube::AcceptProtobuf(
      kube::Patch(kube::kPods, pod, kube::PatchType::kMerge, Json::Object({{"metadata", meta}}).Dump()));
}

}  // namespace

kube::Request BindPod(const kube::ObjectId& pod, absl::string_view node, absl::string_view queue,
                      Labels annotations) {
  k8s::Binding binding;
  k8s::ObjectMeta& meta = *binding.mutable_metadata();
  meta.set_name(pod.name);
  meta.set_uid(pod.uid);
  // The API server copies a Binding's annotations to the pod, in the same write.
  annotations.Set(Symbol(kPlaced), Symbol("true"));
  annotations.Set(Symbol(kBoundInQueue), Symbol(queue));
  for (const auto& [key, value] : annotations) {
    k8s::StringEntry& annotation = *meta.add_annotations();
    annotation.set_key(key.str());
    annotation.set_value(value.str());
  }
  binding.mutable_target()->set_kind("Node");
  binding.mutable_target()->set_name(std::string(node));
  return kube::Post(kube::kPods, pod, "binding", kube::EncodeProtobuf(kBindings, binding));
}

kube::Request LiftQueueGate(const kube::ObjectId& pod) {
  const Json patch = Json::Object({{"metadata", Json::Object({{"uid", pod.uid}})},
                                   {"spec", Json::Object({{"schedulingGates", Json::Array()}})}});
  return kube::AcceptProtobuf(kube::Patch(kube::kPods, pod, kube::PatchType::kMerge, patch.Dump()));
}

kube::Request UpdateWaitStatus(const kube::Revision& pod, const PodWaitStatus& status, absl::Time now) {
  k8s::Pod wire = ParseKnownPod(pod.body);
  if (!status.reason.empty()) {
    SetCondition(wire, {"PodScheduled", "False", status.reason.view(), status.message.view()}, now);
  }
  wire.mutable_status()->set_nominated_node_name(status.nominated_node.str());
  return ReplaceStatus(wire);
}

kube::Request AnnotateWithGroup(const kube::ObjectId& pod, absl::string_view group) {
  return Annotate(pod, Json::Object({{kGroupName, group}}));
}

kube::Request AnnotatePod(const kube::ObjectId& pod, const Symbol& key, const Symbol& value) {
  return Annotate(pod, Json::Object({{key.view(), value.empty() ? Json() : value.view()}}));
}

kube::Request ReportCheckpoint(const kube::ObjectId& pod, absl::Time time,
                               const std::optional<std::string>& path) {
  Json annotations = Json::Object({{kCheckpointTimeKey, ExactTime(time)}});
  if (path) annotations.Set(kCheckpointPathKey, *path);
  return Annotate(pod, annotations);
}

kube::Request ReadPod(const kube::ObjectKey& pod) {
  return kube::AcceptProtobuf(kube::Get(kube::kPods, pod));
}

absl::StatusOr<PodReading> DecodeReading(const absl::StatusOr<std::string>& reply, absl::string_view uid) {
  if (!reply.ok()) return reply.status();
  k8s::Pod pod;
  BASALT_RETURN_IF_ERROR(kube::DecodeProtobuf(*reply, pod));
  if (pod.metadata().uid() != uid) return absl::NotFoundError("another pod has taken its name");
  const std::string& phase = pod.status().phase();
  return PodReading{
      .node = pod.spec().node_name(),
      .ending = pod.metadata().has_deletion_timestamp() || phase == "Succeeded" || phase == "Failed",
      .body = pod.SerializeAsString()};
}

kube::Request MarkDisrupted(const PodReading& pod, const Disruption& disruption, absl::Time now) {
  k8s::Pod wire = ParseKnownPod(pod.body);
  SetCondition(wire, {"Ready", "False", kUnreadyReason, disruption.brief}, now);
  SetCondition(wire, {"DisruptionTarget", "True", kDisruptionReason, disruption.detailed}, now);
  return ReplaceStatus(wire);
}

std::optional<kube::Request> UnmarkDisrupted(const PodReading& pod, const PodReading& before) {
  k8s::Pod wire = ParseKnownPod(pod.body);
  const k8s::Pod unmarked = ParseKnownPod(before.body);
  const auto& old = unmarked.status().conditions();
  Repeated<k8s::Condition> restored;
  bool marked = false;
  for (const k8s::Condition& condition : wire.status().conditions()) {
    if (!IsDisruptionMark(condition)) {
      *restored.Add() = condition;
      continue;
    }
    marked = true;
    const auto found = std::ranges::find(old, condition.type(), &k8s::Condition::type);
    if (found != old.end() && !IsDisruptionMark(*found)) *restored.Add() = *found;
  }
  if (!marked) return std::nullopt;
  *wire.mutable_status()->mutable_conditions() = std::move(restored);
  return ReplaceStatus(wire);
}

}  // namespace basalt::codec
