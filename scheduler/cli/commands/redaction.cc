#include "scheduler/cli/commands/redaction.h"

#include "scheduler/codec/annotations.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/objects.h"

namespace basalt::commands {
namespace {

// A stencil has the shape of what it keeps: `true` keeps a whole value, and a list takes the stencil of its
// items.
constexpr absl::string_view kMeta =
    R"({"name": true, "namespace": true, "uid": true, "creationTimestamp": true,
    "labels": true, "annotations": true, "ownerReferences": {"uid": true, "controller": true}})";
constexpr absl::string_view kContainer = R"({"name": true, "image": true, "restartPolicy": true,
    "restartPolicyRules": {"action": true},
    "resources": {"requests": true, "limits": true},
    "ports": {"containerPort": true, "hostPort": true, "hostIP": true, "protocol": true}})";
constexpr absl::string_view kPodSpec = R"({"nodeName": true, "schedulerName": true, "priorityClassName": true,
    "priority": true, "preemptionPolicy": true, "activeDeadlineSeconds": true, "hostNetwork": true,
    "overhead": true, "resources": true, "nodeSelector": true, "affinity": true, "tolerations": true,
    "topologySpreadConstraints": true, "schedulingGates": true, "resourceClaims": {"name": true},
    "hostUsers": true, "volumes": {"gcePersistentDisk": {"pdName": true, "readOnly": true},
    "awsElasticBlockStore": {"volumeID": true}, "iscsi": {"iqn": true, "readOnly": true},
    "rbd": {"monitors": true, "pool": true, "image": true, "readOnly": true}}})";
constexpr absl::string_view kConditions =
    R"({"type": true, "status": true, "lastProbeTime": true, "lastTransitionTime": true})";

Json Stencils() {
  const Json meta = Json::Parse(kMeta);
  const Json conditions = Json::Parse(kConditions);
  Json pod_spec = Json::Parse(kPodSpec);
  pod_spec.Set("containers", Json::Parse(kContainer)).Set("initContainers", Json::Parse(kContainer));
  Json task = Json::Parse(R"({"name": true, "replicas": true, "minAvailable": true})");
  task.Set("template", Json::Object({{"metadata", meta}, {"spec", pod_spec}}));
  Json job_spec = Json::Parse(
      R"({"queue": true, "schedulerName": true, "priorityClassName": true, "minAvailable": true})");
  Json pod_status = Json::Parse(R"({"phase": true,
      "containerStatuses": {"name": true, "restartCount": true, "state": {"running": true}}})");
  Json node_status = Json::Parse(R"({"allocatable": true, "images": true, "declaredFeatures": true})");

  const auto kind = [&meta](const Json& spec, const Json& status) {
    return Json::Object({{"metadata", meta}, {"spec", spec}, {"status", status}});
  };
  return Json::Object({
      {"Namespace", kind({}, {})},
      {"Node", kind(Json::Parse(R"({"unschedulable": true, "taints": true})"),
                    node_status.Set("conditions", conditions))},
      {"PriorityClass",
       kind({}, {}).Set("value", true).Set("globalDefault", true).Set("preemptionPolicy", true)},
      {"Queue", kind(Json::Parse(R"({"weight": true, "priority": true, "parent": true, "reclaimable": true,
                         "capability": true, "guarantee": true, "deserved": true, "affinity": true,
                         "dequeueStrategy": true})"),
                     Json::Object({{"state", true}}))},
      {"PodDisruptionBudget", kind(true, {})},
      {"PodGroup", kind(true, Json::Object({{"phase", true}, {"conditions", conditions}}))},
      {"Pod", kind(pod_spec, pod_status.Set("conditions", conditions))},
      {"Job", kind(job_spec.Set("tasks", task), {})},
  });
}

// A checkpoint's path may be a signed URL, and a hold names UIDs that mean nothing elsewhere.
Json KeptAnnotations(JsonView annotations) {
  Json kept = Json::Object();
  for (const auto& [key, value] : annotations.Members()) {
    const bool read = IsSchedulingAnnotation(key) || key == codec::kGroupName;
    if (read && key != kCheckpointPathKey && key != codec::kHold) kept.Set(key, Json(value));
  }
  return kept;
}

Json Cut(JsonView value, JsonView stencil) {
  if (!stencil.IsObject()) return Json(value);
  if (value.IsArray()) {
    Json items = Json::Array();
    for (const JsonView item : value.Items()) items.Append(Cut(item, stencil));
    return items;
  }
  Json kept = Json::Object();
  for (const auto& [key, part] : stencil.Members()) {
    if (!part || !value[key]) continue;
    kept.Set(key, key == "annotations" ? KeptAnnotations(value[key]) : Cut(value[key], part));
  }
  return kept;
}

}  // namespace

Json Redact(const kube::Resource& resource, JsonView object) {
  static const Json kStencils = Stencils();
  const JsonView stencil = kStencils.view()[resource.kind];
  Json kept = stencil ? Cut(object, stencil) : Json::Object();
  kept.Set("apiVersion", resource.api_version).Set("kind", resource.kind);
  return kept;
}

}  // namespace basalt::commands
