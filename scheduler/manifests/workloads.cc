#include "scheduler/manifests/workloads.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/controllers/job/decide/policies.h"
#include "scheduler/controllers/job/render/gang.h"
#include "scheduler/controllers/job/render/pod_draft.h"
#include "scheduler/manifests/wire.h"

namespace basalt::manifests {
namespace {

constexpr int64_t kMostPods = 2'000'000;

}  // namespace

void WorkloadReader::AddPodGroup(const Field& object) {
  CheckGroupTypes(object);
  CheckClass(object["spec"]["priorityClassName"], scenario_.priority_classes);
  Script script;
  script.Read(object);
  if (script.copies != 1)
    object["metadata"]["annotations"].Refuse("a PodGroup cannot have copies; copy its pods, or use a Job");
  GroupInfo group = codec::DecodeGroup(object.view());
  group.key = FreeKey(object, NameOf(object));
  group.persisted.reservation = {};  // It names pods by UIDs that are not kept.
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

  if (!named) Open({.key = key, .spec = ImpliedSpec(object, pod, count)}, script);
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
  for (const Field& task : tasks) {
    script.Read(task["template"]);
    PodOnWire(task["template"]);  // Only here can a mistake be named with its field.
  }
  CheckJobTypes(object);

  for (int copy = 0; copy < script.copies; ++copy, script.arrival += script.arrival_interval) {
    const std::string name = script.NameOfCopy(NameOf(object), copy);
    const JobKey key = FreeKey(object, name);
    Json named(object.view());
    named.Set("metadata",
              codec::CopyMember(object.view(), "metadata").Set("name", name).Set("namespace", key.ns.view()));
    const jobs::JobSpec job = jobs::DecodeJob(named.view());
    if (!job.fault.empty()) return object.Refuse(job.fault);
    if ((pods_ += job.replicas()) > kMostPods) return object.Refuse("there are more than 2000000 pods");

    std::vector<PodInfo> pods;
    // The tasks that plugins add come last, and have no script.
    for (size_t index = 0; index < tasks.size(); ++index) {
      const jobs::TaskSpec& task = job.tasks[index];
      const Json manifest = jobs::PodManifest(job, {}, {task.name, 0}, {key.name.str(), default_scheduler_});
      absl::Status named_above;
      PodInfo pod =
          Admit(PodOnWire(Field(manifest.view(), "", named_above)), tasks[index]["template"], key, name);
      if (pod.group.empty())
        return warnings_.push_back(object.place() + " is left out: it is for another scheduler");
      for (jobs::Slot slot{task.name, 0}; slot.index < task.replicas; ++slot.index) {
        pod.name = slot.PodName(name);
        pods.push_back(pod);
      }
    }
    jobs::Gang gang = jobs::WorkingGang(job, {}, PrioritiesOf(scenario_.priority_classes));
    gang.inelastic = jobs::HasNoSurplus(job);
    Open({.key = key, .spec = codec::DecodeGroup(jobs::NewGroup(job, gang).view()).spec}, script);
    scenario_.workloads.back().pods = std::move(pods);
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
