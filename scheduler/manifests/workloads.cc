#include "scheduler/manifests/workloads.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/controllers/implied_group.h"
#include "scheduler/manifests/wire.h"
#include "scheduler/model/text.h"

namespace basalt::manifests {
namespace {

constexpr int64_t kMostPods = 2'000'000;

// A pod of a Volcano Job's task.
k8s::Pod TaskPod(const Field& job, const std::string& name, const Field& task, const std::string& role) {
  k8s::Pod pod = PodOnWire(task["template"]);
  k8s::ObjectMeta& meta = *pod.mutable_metadata();
  PutEntry(*meta.mutable_labels(), "volcano.sh/job-name", name);
  PutEntry(*meta.mutable_labels(), "volcano.sh/task-spec", role);
  PutEntry(*meta.mutable_annotations(), "volcano.sh/task-spec", role);
  for (const char* key : {"volcano.sh/preemptable", "volcano.sh/cooldown-time"}) {
    if (const Field value = job["metadata"]["annotations"][key])
      PutEntry(*meta.mutable_annotations(), key, value.Text());
    if (const Field value = job["metadata"]["labels"][key])
      PutEntry(*meta.mutable_labels(), key, value.Text());
  }
  k8s::PodSpec& spec = *pod.mutable_spec();
  if (spec.scheduler_name().empty()) spec.set_scheduler_name(job["spec"]["schedulerName"].Text());
  if (spec.priority_class_name().empty())
    spec.set_priority_class_name(job["spec"]["priorityClassName"].Text());
  return pod;
}

// The pods that the roles' minimums name count first.
Resources MinimumOf(const GroupSpec& spec, const std::vector<PodInfo>& required, std::vector<PodInfo> spare) {
  spare.insert(spare.begin(), required.begin(), required.end());
  Resources minimum;
  for (int i = 0; i < spec.min_member && i < std::ssize(spare); ++i) minimum += spare[i].shape->requests;
  return minimum;
}

}  // namespace

void WorkloadReader::AddPodGroup(const Field& object) {
  object["spec"]["minMember"].Int();
  for (const auto& [role, minimum] : object["spec"]["minTaskMember"].Members()) minimum.Int();
  CheckClass(object["spec"]["priorityClassName"], scenario_.priority_classes);
  Script script;
  script.Read(object);
  if (script.copies != 1)
    object["metadata"]["annotations"].Refuse("a PodGroup cannot have copies; copy its pods, or use a Job");
  GroupInfo group = codec::DecodeGroup(object.view());
  group.key = FreeKey(object, NameOf(object));
  group.memory.hold = {};  // It names pods by UIDs that are not kept.
  Open(std::move(group), script);
}

void WorkloadReader::AddPod(const Field& object) {
  const std::string phase = object["status"]["phase"].Text();
  if (phase == "Succeeded" || phase == "Failed") return;
  Script script;
  script.Read(object);
  for (int copy = 0; copy < script.copies; ++copy, script.arrival += script.arrival_interval) {
    AddPods(object, object, script.NameOfCopy(NameOf(object), copy), 1, script);
  }
}

void WorkloadReader::AddReplicated(const Field& object) {
  const Field spec = object["spec"];
  if (spec["suspend"].Bool()) return warnings_.push_back(object.place() + " is left out: it is suspended");
  Script script;
  script.Read(object);
  script.Read(spec["template"]);
  int count = spec[object["kind"].Text() == "Job" ? "parallelism" : "replicas"].Count(1);
  const int completions = spec["completions"].Count(count);
  count = std::min(count, completions);
  if (count == 0) return;
  script.behaviour.run_time = script.behaviour.run_time * completions / count;
  for (int copy = 0; copy < script.copies; ++copy, script.arrival += script.arrival_interval) {
    AddPods(object, spec["template"], script.NameOfCopy(NameOf(object), copy), count, script);
  }
}

void WorkloadReader::AddPods(const Field& object, const Field& source, const std::string& name, int count,
                             const Script& script) {
  const bool bare = object["kind"].Text() == "Pod";
  const Field named = source["metadata"]["annotations"][codec::kGroupName];
  JobKey key = FreeKey(object, name);
  if (named) key.name = Symbol(named.Text());
  k8s::Pod wire = PodOnWire(source);
  if (!bare) wire.mutable_metadata()->add_owner_references()->set_controller(true);
  PodInfo pod = Admit(std::move(wire), source, key, name);
  if (pod.group.empty() && pod.node.empty()) {
    return warnings_.push_back(absl::StrCat(object.place(), " is left out: it is for the scheduler ",
                                            Quote(source["spec"]["schedulerName"].Text())));
  }
  if ((pods_ += count) > kMostPods) return object.Refuse("there are more than 2000000 pods");

  if (!named) {
    const Workload owner{.min_member = object["metadata"]["annotations"][codec::kGroupMinMember].Count(1),
                         .annotations = SchedulingAnnotations(object)};
    GroupInfo implied = codec::DecodeGroup(ImpliedGroup(pod, {}, owner).view());
    implied.key = key;
    Open(std::move(implied), script);
  }
  const auto group = groups_.find(key);
  if (group == groups_.end()) return named.Refuse("there is no PodGroup " + Quote(key.str()));
  simulator::Workload& workload = scenario_.workloads[group->second.workload];
  if (named) {
    Script& shared = group->second.script;
    shared.Read(object);
    shared.Read(source);
    workload.arrival = shared.arrival;
    workload.behaviour = shared.behaviour;
  }
  for (int i = 0; i < count; ++i) {
    if (!bare) pod.name = absl::StrCat(name, "-", i);
    workload.pods.push_back(pod);
  }
}

void WorkloadReader::AddVolcanoJob(const Field& object) {
  const Field spec = object["spec"];
  const std::vector<Field> tasks = spec["tasks"].Items();
  if (tasks.empty()) spec["tasks"].Refuse("is missing");
  CheckClass(spec["priorityClassName"], scenario_.priority_classes);
  Script script;
  script.Read(object);
  for (const Field& task : tasks) script.Read(task["template"]);

  for (int copy = 0; copy < script.copies; ++copy, script.arrival += script.arrival_interval) {
    const std::string name = script.NameOfCopy(NameOf(object), copy);
    GroupInfo group{.key = FreeKey(object, name),
                    .spec = {.queue = Symbol(spec["queue"].Text("default")),
                             .priority_class = Symbol(spec["priorityClassName"].Text()),
                             .labels = codec::DecodeGroup(object.view()).spec.labels,
                             .annotations = SchedulingAnnotations(object),
                             .fault = codec::DecodeGroup(object.view()).spec.fault}};
    std::vector<PodInfo> required;
    std::vector<PodInfo> spare;
    for (const Field& task : tasks) {
      const std::string role = task["name"].Text(absl::StrCat("default", group.spec.min_role_members.size()));
      const int replicas = task["replicas"].Count(0);
      const int minimum = task["minAvailable"].Count(replicas);
      if ((pods_ += replicas) > kMostPods) return object.Refuse("there are more than 2000000 pods");
      group.spec.min_role_members.emplace_back(role, minimum);
      k8s::Pod wire = TaskPod(object, name, task, role);
      wire.mutable_metadata()->add_owner_references()->set_controller(true);
      PodInfo pod = Admit(std::move(wire), task["template"], group.key, name);
      if (pod.group.empty())
        return warnings_.push_back(object.place() + " is left out: it is for another scheduler");
      for (int i = 0; i < replicas; ++i) {
        pod.name = absl::StrCat(name, "-", role, "-", i);
        (i < minimum ? required : spare).push_back(pod);
      }
    }
    std::ranges::sort(group.spec.min_role_members);
    const int minimum = spec["minAvailable"].Count(0);
    if (minimum > std::ssize(required) + std::ssize(spare))
      spec["minAvailable"].Refuse("is more than the tasks' replicas");
    group.spec.min_member = minimum > 0 ? minimum : static_cast<int32_t>(required.size());
    group.spec.min_resources = MinimumOf(group.spec, required, spare);
    Open(std::move(group), script);
    required.insert(required.end(), spare.begin(), spare.end());
    scenario_.workloads.back().pods = std::move(required);
  }
}

void WorkloadReader::Finish() {
  std::erase_if(scenario_.workloads, [this](const simulator::Workload& workload) {
    if (workload.pods.empty()) warnings_.push_back(workload.group.key.str() + " is left out: it has no pods");
    return workload.pods.empty();
  });
}

PodInfo WorkloadReader::Admit(k8s::Pod pod, const Field& source, const JobKey& group,
                              const std::string& name) {
  pod.mutable_metadata()->set_name(name);
  pod.mutable_metadata()->set_namespace_(group.ns.str());
  PutEntry(*pod.mutable_metadata()->mutable_annotations(), codec::kGroupName, group.name.view());
  if (pod.spec().scheduler_name().empty()) pod.mutable_spec()->set_scheduler_name(default_scheduler_);
  AdmitPriority(pod, source["spec"], scenario_.priority_classes);

  PodInfo info = decoder_.Decode(pod.SerializeAsString()).value().info;
  if (info.node.empty()) return info;
  if (std::ranges::find(scenario_.nodes, info.node, &NodeInfo::name) == scenario_.nodes.end()) {
    source["spec"]["nodeName"].Refuse("there is no Node " + Quote(info.node.view()));
  }
  // The codec skips the node rules of a bound pod, but this one may be evicted and made again.
  pod.mutable_spec()->clear_node_name();
  info.shape = decoder_.Decode(pod.SerializeAsString()).value().info.shape;
  return info;
}

void WorkloadReader::Open(GroupInfo group, const Script& script) {
  groups_[group.key] = {scenario_.workloads.size(), script};
  scenario_.workloads.push_back(
      {.group = std::move(group), .arrival = script.arrival, .behaviour = script.behaviour});
}

// Objects of different kinds may share a name, and jobs may not.
JobKey WorkloadReader::FreeKey(const Field& object, const std::string& name) const {
  JobKey key{Symbol(object["metadata"]["namespace"].Text("default")), Symbol(name)};
  while (groups_.contains(key))
    key.name = Symbol(absl::StrCat(key.name.view(), ".", absl::AsciiStrToLower(object["kind"].Text())));
  return key;
}

}  // namespace basalt::manifests
