#include "scheduler/controllers/job/api/template_check.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"

namespace basalt::jobs {
namespace {

absl::Status Mistyped(absl::string_view field, absl::string_view type) {
  return absl::InvalidArgumentError(absl::StrCat(field, ": must be ", type));
}

absl::Status CheckIsObject(JsonView value, absl::string_view field) {
  return !value || value.IsObject() ? absl::OkStatus() : Mistyped(field, "an object");
}

absl::Status CheckIsList(JsonView value, absl::string_view field) {
  return !value || value.IsArray() ? absl::OkStatus() : Mistyped(field, "a list");
}

absl::Status CheckIsString(JsonView value, absl::string_view field) {
  return !value || value.IsString() ? absl::OkStatus() : Mistyped(field, "a string; put it in quotes");
}

absl::Status CheckMembers(JsonView object, absl::string_view field,
                          std::initializer_list<absl::string_view> known) {
  for (const auto& [name, value] : object.Members()) {
    if (std::ranges::count(known, absl::string_view(name)) == 0)
      return absl::InvalidArgumentError(absl::StrCat(field, ": unknown field ", Quote(name)));
  }
  return CheckIsObject(object, field);
}

// Of the fields that `PodManifest` and the plugins fill in or add to, which replaces a value of another type.
absl::Status CheckPodSpec(JsonView spec, const std::string& field) {
  for (const char* name : {"schedulerName", "priorityClassName", "dnsPolicy", "hostname", "subdomain"})
    BASALT_RETURN_IF_ERROR(CheckIsString(spec[name], absl::StrCat(field, ".", name)));
  BASALT_RETURN_IF_ERROR(CheckIsList(spec["volumes"], field + ".volumes"));
  for (const char* list : {"containers", "initContainers"}) {
    BASALT_RETURN_IF_ERROR(CheckIsList(spec[list], absl::StrCat(field, ".", list)));
    for (size_t index = 0; const JsonView container : spec[list].Items()) {
      const std::string item = absl::StrCat(field, ".", list, "[", index++, "]");
      BASALT_RETURN_IF_ERROR(CheckIsObject(container, item));
      for (const char* name : {"env", "ports", "volumeMounts"})
        BASALT_RETURN_IF_ERROR(CheckIsList(container[name], absl::StrCat(item, ".", name)));
    }
  }
  return absl::OkStatus();
}

bool HasHadPods(const JobStatus& status) {
  return status.pods != PodCounts() || (status.expectations && !status.expectations->known.empty()) ||
         status.phase == Phase::kRunning || status.HasBeen(Phase::kRunning);
}

}  // namespace

absl::Status CheckTemplateMetadata(JsonView metadata, absl::string_view field) {
  BASALT_RETURN_IF_ERROR(
      CheckMembers(metadata, field,
                   {"labels", "annotations", "name", "generateName", "namespace", "selfLink", "uid",
                    "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
                    "deletionGracePeriodSeconds", "ownerReferences", "finalizers", "managedFields"}));
  for (const char* map : {"labels", "annotations"}) {
    BASALT_RETURN_IF_ERROR(CheckIsObject(metadata[map], absl::StrCat(field, ".", map)));
    for (const auto& [key, value] : metadata[map].Members())
      BASALT_RETURN_IF_ERROR(CheckIsString(value, absl::StrCat(field, ".", map, "[", Quote(key), "]")));
  }
  return absl::OkStatus();
}

absl::Status CheckTemplates(const JobSpec& job) {
  for (size_t index = 0; const TaskSpec& task : job.tasks) {
    const std::string field = absl::StrCat("spec.tasks[", index++, "].template");
    const JsonView form = task.pod.view();
    BASALT_RETURN_IF_ERROR(CheckMembers(form, field, {"metadata", "spec"}));
    BASALT_RETURN_IF_ERROR(CheckTemplateMetadata(form["metadata"], field + ".metadata"));
    BASALT_RETURN_IF_ERROR(CheckPodSpec(form["spec"], field + ".spec"));
  }
  return absl::OkStatus();
}

std::optional<KubeEvent> WarnOfRestartPolicy(const JobSpec& job) {
  for (size_t index = 0; index < job.tasks.size(); ++index) {
    if (!job.tasks[index].pod.view()["spec"]["restartPolicy"].Text().empty()) continue;
    return KubeEvent{
        "NoRestartPolicy",
        absl::StrCat("spec.tasks[", index,
                     "].template.spec.restartPolicy: is not set, so it is Always and the task can never "
                     "finish; set Never or OnFailure, or Always if that is meant"),
        true};
  }
  return std::nullopt;
}

std::string UncheckedTemplates(const JobSpec& job, const JobStatus& status) {
  if (status.expectations && status.expectations->unchecked) return *status.expectations->unchecked;
  if (!HasHadPods(status)) return "";
  // In the middle of a redeploy it is the rollback that must not be refused.
  if (job.redeploy && status.redeploy && job.redeploy->in_force != status.redeploy->last_good.hash)
    return DecodeJobAs(*job.redeploy, status.redeploy->last_good).template_hash;
  return job.template_hash;
}

void IgnoreFaultOfUncheckedTemplates(JobSpec& job, const JobStatus& status) {
  if (job.fault_is_ignorable && !job.fault.empty() && IsUnchecked(job, status))
    job.ignored_fault = std::exchange(job.fault, "");
}

}  // namespace basalt::jobs
