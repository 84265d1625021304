#include "scheduler/cli/commands/snapshot/redaction.h"

#include "absl/strings/str_cat.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/manifests/built_in.h"
#include "scheduler/codec/manifests/converter.h"
#include "scheduler/controllers/job/plugins/flags.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/objects.h"

namespace basalt::commands {
namespace {

// A checkpoint's path may be a signed URL, and a reservation names UIDs that mean nothing elsewhere.
Json WithSchedulingAnnotations(Json object) {
  Json meta = codec::CopyMember(object.view(), "metadata");
  if (!meta.view()["annotations"]) return object;
  Json kept = Json::Object();
  for (const auto& [key, value] : meta.view()["annotations"].Members()) {
    const bool read = IsSchedulingAnnotation(key) || key == codec::kGroupName;
    if (read && key != kCheckpointPathKey && key != codec::kHold && key != codec::kMove)
      kept.Set(key, Json(value));
  }
  object.Set("metadata", meta.Set("annotations", std::move(kept)));
  return object;
}

// Keeps the arguments that name tasks, containers, ports and images. Others may be keys or commands.
Json RedactPluginArguments(JsonView arguments) {
  jobs::Flags flags(arguments);
  Json kept = Json::Array();
  // Only its presence matters: it adds a task.
  if (!flags.Text("entrypoint", "").empty()) kept.Append("--entrypoint=redacted");
  if (flags.Bool("wait-master-enabled", false)) kept.Append("--wait-master-enabled");
  for (const char* name : {"master", "worker", "head", "ps", "chief", "evaluator", "headContainer",
                           "workerContainer", "port", "dashboardPort", "clientPort", "wait-master-image"}) {
    if (const std::string value = flags.Text(name, ""); !value.empty())
      kept.Append(absl::StrCat("--", name, "=", value));
  }
  return kept;
}

Json RedactJobSpec(JsonView job) {
  Json spec = codec::CopyMember(job, "spec");
  spec.Erase("redeploy")
      .Erase("tasks");  // The first has savepoint paths, and no effect before the first edit.
  for (const JsonView task : job["spec"]["tasks"].Items()) {
    Json pod = WithSchedulingAnnotations(manifests::KeepKnownFields(kube::kPods, task["template"]));
    spec.AppendTo("tasks", Json(task).Set("template", std::move(pod)));
  }
  Json plugins;
  for (const auto& [name, arguments] : job["spec"]["plugins"].Members())
    plugins.Set(name, RedactPluginArguments(arguments));
  if (plugins.view()) spec.Set("plugins", std::move(plugins));
  return spec;
}

// A Queue's state, and a PodGroup's phase and conditions. The scheduler works out the rest again.
Json RedactSchedulingStatus(JsonView status) {
  Json kept = Json::Object();
  for (const char* key : {"state", "phase"}) {
    if (status[key]) kept.Set(key, Json(status[key]));
  }
  for (const JsonView condition : status["conditions"].Items())
    kept.AppendTo("conditions", manifests::KeepConvertedFields("Condition", condition));
  return kept;
}

// A driver's opaque configuration may hold anything, and no decision reads it.
Json WithoutConfig(JsonView value) {
  Json kept = value.IsObject() ? Json::Object() : Json(value);
  for (const auto& [key, member] : value.Members()) {
    if (key != "config" && key != "metadata") kept.Set(key, WithoutConfig(member));
  }
  return kept;
}

Json RedactCustomObject(const kube::Resource& resource, JsonView object) {
  Json kept = Json::Object({{"metadata", manifests::KeepConvertedFields("ObjectMeta", object["metadata"])}});
  if (resource.kind == kube::kJobs.kind) {
    kept.Set("spec", RedactJobSpec(object));
  } else if (resource.api_version == kube::kResourceClaims.api_version) {
    kept.Set("spec", WithoutConfig(object["spec"]));
    if (object["status"]["allocation"]) kept.Set("status", WithoutConfig(object["status"]).Erase("devices"));
  } else {
    kept.Set("spec", codec::CopyMember(object, "spec"))
        .Set("status", RedactSchedulingStatus(object["status"]));
  }
  return kept;
}

}  // namespace

Json Redact(const kube::Resource& resource, JsonView object) {
  Json kept = WithSchedulingAnnotations(resource.custom ? RedactCustomObject(resource, object)
                                                        : manifests::KeepKnownFields(resource, object));
  kept.Set("apiVersion", resource.api_version).Set("kind", resource.kind);
  return kept;
}

}  // namespace basalt::commands
