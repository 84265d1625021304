#include "test/harness/workloads.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/requests.h"

namespace basalt::harness {
namespace {

Json SpecOf(const Pod& pod) {
  Json resources = Json::Object({{"requests", Json::Object({{"cpu", absl::StrCat(pod.cpus)}})}});
  if (pod.gpus > 0) resources.Set("limits", Json::Object({{"nvidia.com/gpu", pod.gpus}}));
  const Json container = Json::Object({{"name", "main"}, {"image", "none"}, {"resources", resources}});
  return Json::Object({{"schedulerName", pod.scheduler},
                       {"nodeName", pod.node},
                       {"priorityClassName", pod.priority},
                       {"restartPolicy", "Never"},
                       {"terminationGracePeriodSeconds", 600},
                       {"containers", Json::Array({container})}});
}

}  // namespace

Pod Job::Member(const Role& role, int index) const {
  Pod pod = {.name = absl::StrCat(name, "-", role.name, "-", index),
             .group = name,
             .priority = priority,
             .cpus = role.cpus,
             .gpus = role.gpus,
             .annotations = role.annotations};
  pod.annotations["volcano.sh/task-spec"] = role.name;
  return pod;
}

Job Gang(const std::string& name, const std::string& priority, int size) {
  return {.name = name, .priority = priority, .min_member = size, .roles = {{.replicas = size}}};
}

kube::Request CreatePod(const Pod& pod) {
  Json metadata = Json::Object({{"name", pod.name}});
  Json annotations = Json::Object();
  for (const auto& [key, value] : pod.annotations) annotations.Set(key, value);
  if (!pod.group.empty()) {
    annotations.Set("scheduling.k8s.io/group-name", pod.group);
    metadata.Set("labels", Json::Object({{"job", pod.group}}));
    // No garbage collector runs, so the owner need not exist.
    metadata.Set("ownerReferences", Json::Array({Json::Object({{"apiVersion", "example.com/v1"},
                                                               {"kind", "Training"},
                                                               {"name", pod.group},
                                                               {"uid", pod.group},
                                                               {"controller", true}})}));
  }
  metadata.Set("annotations", std::move(annotations));

  return kube::Create(kube::kPods, "default",
                      Json::Object({{"metadata", metadata}, {"spec", SpecOf(pod)}}).Dump());
}

kube::Request CreateGroup(const Job& job) {
  Json spec = Json::Object({{"minMember", job.min_member}, {"queue", job.queue}});
  if (!job.priority.empty()) spec.Set("priorityClassName", job.priority);
  if (job.min_resources) spec.Set("minResources", Json::Object({{"cpu", absl::StrCat(job.min_member)}}));
  const Json group = Json::Object({{"apiVersion", kube::kPodGroups.api_version},
                                   {"kind", kube::kPodGroups.kind},
                                   {"metadata", Json::Object({{"name", job.name}})},
                                   {"spec", spec}});
  return kube::Create(kube::kPodGroups, "default", group.Dump());
}

kube::Request CreateJob(const Job& job) {
  Json spec = Json::Object({{"minAvailable", job.min_member}});
  if (!job.priority.empty()) spec.Set("priorityClassName", job.priority);
  for (const Role& role : job.roles) {
    Json annotations = Json::Object();
    for (const auto& [key, value] : role.annotations) annotations.Set(key, value);
    const Json pod =
        Json::Object({{"metadata", Json::Object({{"annotations", annotations}})}, {"spec", SpecOf({})}});
    spec.AppendTo("tasks",
                  Json::Object({{"name", role.name}, {"replicas", role.replicas}, {"template", pod}}));
  }
  const Json object = Json::Object({{"apiVersion", kube::kJobs.api_version},
                                    {"kind", kube::kJobs.kind},
                                    {"metadata", Json::Object({{"name", job.name}})},
                                    {"spec", spec}});
  return kube::Create(kube::kJobs, "default", object.Dump());
}

}  // namespace basalt::harness
