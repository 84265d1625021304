#include "scheduler/controllers/job/api/template_requests.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/escape.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/manifests/built_in.h"
#include "scheduler/codec/pod_requests.h"

namespace basalt::jobs {
namespace {

// `CountRequests` reads requests, so a pod's limits are counted by putting them in their place.
k8s::Pod WithLimitsAsRequests(k8s::Pod pod) {
  k8s::PodSpec& spec = *pod.mutable_spec();
  const auto replace = [](k8s::ResourceRequirements& resources) {
    *resources.mutable_requests() = resources.limits();
  };
  for (k8s::Container& container : *spec.mutable_init_containers()) replace(*container.mutable_resources());
  for (k8s::Container& container : *spec.mutable_containers()) replace(*container.mutable_resources());
  replace(*spec.mutable_resources());
  spec.clear_overhead();
  return pod;
}

absl::Status CountInto(const k8s::Pod& pod, Resources& total) {
  const absl::StatusOr<codec::PodRequests> counted = codec::CountRequests(pod);
  if (!counted.ok()) return counted.status();
  // The name would reach the PodGroup, and from there the scheduler's messages.
  const auto unprintable = [](const ResourceName& name, Amount /*amount*/) {
    return EscapeControls(name.view()) != name.view();
  };
  if (const auto name = counted->requests.FindFirst(unprintable))
    return absl::InvalidArgumentError(Quote(name->view()) + " is not the name of a resource");
  total = counted->requests;
  return absl::OkStatus();
}

}  // namespace

absl::Status CountTemplate(TaskSpec& task) {
  absl::Status ignored;  // The API server judges the template, when it is asked for a pod.
  k8s::Pod pod = manifests::ReadPod({task.pod.view(), "", ignored});
  pod.clear_status();
  pod.mutable_spec()->clear_node_name();  // A bound pod may have more kinds of resource than a template.
  absl::Status status = CountInto(pod, task.requests);
  if (status.ok()) status = CountInto(WithLimitsAsRequests(std::move(pod)), task.limits);
  task.limits.Set(ResourceName::Pods(), 0);
  if (status.ok()) return status;
  return absl::InvalidArgumentError(
      absl::StrCat("spec.tasks: the template of ", Quote(task.name), ": ", status.message()));
}

}  // namespace basalt::jobs
