#include "scheduler/remote/extender_objects.h"

#include "scheduler/base/text.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/model/quantity.h"

namespace basalt::remote {
namespace {

// Volcano's `TaskStatus` is a bit.
constexpr int32_t kPendingBit = 1;
constexpr int32_t kBoundBit = 16;
constexpr int32_t kRunningBit = 32;

// All but cpu, memory and pods are in thousandths.
Json VolcanoAmounts(const Resources& resources) {
  Json scalars = Json::Object();
  resources.ForEach([&scalars](const ResourceName& name, Amount amount) {
    if (name == ResourceName::Cpu() || name == ResourceName::Memory()) return;
    scalars.Set(name.view(), Json(static_cast<double>(amount) * (name == ResourceName::Pods() ? 1 : 1000)));
  });
  return Json::Object({{"MilliCPU", Json(static_cast<double>(resources[ResourceName::Cpu()]))},
                       {"Memory", Json(static_cast<double>(resources[ResourceName::Memory()]))},
                       {"ScalarResources", std::move(scalars)}});
}

Json StringMap(const Labels& labels) {
  Json map = Json::Object();
  for (const auto& [key, value] : labels) map.Set(key.view(), value.view());
  return map;
}

Json Metadata(const Symbol& ns, absl::string_view name, const std::string& uid, const Labels& labels,
              const Labels& annotations) {
  return Json::Object({{"namespace", ns.view()},
                       {"name", name},
                       {"uid", uid},
                       {"labels", StringMap(labels)},
                       {"annotations", StringMap(annotations)}});
}

// One container stands for all of them.
Json PodSpec(const PodInfo& pod) {
  Resources requests = pod.shape->requests;
  requests.Set(ResourceName::Pods(), 0);
  const Json container =
      Json::Object({{"name", "pod"},
                    {"resources", Json::Object({{"requests", codec::EncodeResources(requests)},
                                                {"limits", codec::EncodeResources(requests)}})}});
  return Json::Object({{"nodeName", pod.node.view()},
                       {"priority", pod.priority},
                       {"priorityClassName", pod.priority_class.view()},
                       {"containers", Json::Array({container})}});
}

}  // namespace

Json ExtenderTask(const PodFacts& pod) {
  const PodInfo& info = pod.info;
  const int32_t on_node = info.phase == PodPhase::kRunning ? kRunningBit : kBoundBit;
  return Json::Object(
      {{"UID", info.uid},
       {"Job", JobKey{info.ns, info.group}.str()},
       {"Name", info.name},
       {"Namespace", info.ns.view()},
       {"TaskRole", pod.role.view()},
       {"Resreq", VolcanoAmounts(info.shape->requests)},
       {"InitResreq", VolcanoAmounts(info.shape->requests)},
       {"NodeName", info.node.view()},
       {"Status", info.node.empty() ? kPendingBit : on_node},
       {"Priority", info.priority},
       {"Preemptable", !info.node.empty()},
       {"BestEffort", info.shape->best_effort()},
       {"Pod",
        Json::Object({{"metadata", Metadata(info.ns, info.name, info.uid, info.labels, info.annotations)},
                      {"spec", PodSpec(info)}})}});
}

Json ExtenderNode(const NodeFacts& node) {
  const NodeInfo& info = node.info;
  const Json object = Json::Object(
      {{"metadata", Json::Object({{"name", info.name.view()}, {"labels", StringMap(info.labels)}})},
       {"spec", Json::Object({{"unschedulable", info.cordoned}})},
       {"status", Json::Object({{"allocatable", codec::EncodeResources(info.allocatable)}})}});
  return Json::Object({{"Name", info.name.view()},
                       {"Node", object},
                       {"Idle", VolcanoAmounts(info.allocatable.Excess(node.used))},
                       {"Used", VolcanoAmounts(node.used)},
                       {"Releasing", VolcanoAmounts({})},
                       {"Pipelined", VolcanoAmounts({})},
                       {"Allocatable", VolcanoAmounts(info.allocatable)},
                       {"Capacity", VolcanoAmounts(info.allocatable)}});
}

Json ExtenderJob(const JobFacts& job) {
  const GroupSpec& spec = job.spec;
  const Json group = Json::Object(
      {{"metadata", Metadata(job.key.ns, job.key.name.view(), job.uid, spec.labels, spec.annotations)},
       {"spec",
        Json::Object({{"minMember", spec.min_member},
                      {"queue", spec.queue.view()},
                      {"priorityClassName", spec.priority_class.view()},
                      {"minResources", codec::EncodeResources(spec.min_resources.value_or(Resources()))}})}});
  return Json::Object({{"UID", job.key.str()},
                       {"Name", job.key.name.view()},
                       {"Namespace", job.key.ns.view()},
                       {"Queue", spec.queue.view()},
                       {"Priority", job.priority},
                       {"MinAvailable", spec.min_member},
                       {"CreationTimestamp", basalt::FormatTime(job.created)},
                       {"Allocated", VolcanoAmounts(job.allocated)},
                       {"TotalRequest", VolcanoAmounts(job.allocated + job.waiting)},
                       {"PodGroup", group}});
}

}  // namespace basalt::remote
