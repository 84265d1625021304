#include "scheduler/simulator/input/workloads.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"

namespace basalt::simulator {
namespace {

using manifests::Field;

constexpr int64_t kMostPods = 2'000'000;

// Those of a pod template replace those of its workload.
void ReadParameters(const Field& object, Parameters& parameters) {
  parameters.Read(object);
  parameters.Read(object["spec"]["template"]);
  for (const Field& task : object["spec"]["tasks"].Items()) parameters.Read(task["template"]);
}

}  // namespace

WorkloadReader::WorkloadReader(Scenario& scenario, const std::vector<std::string>& scheduler_names,
                               std::vector<std::string>& warnings)
    : scenario_(scenario),
      warnings_(warnings),
      expander_({.scheduler_names = scheduler_names,
                 .priority_classes = scenario.priority_classes,
                 .now = scenario.start,
                 .basalt_is_default = true,
                 .ignore_depends_on = true,
                 .most_pods = kMostPods},
                warnings) {}

void WorkloadReader::Add(const kube::Resource& kind, const Field& object) {
  const std::string phase = object["status"]["phase"].Text();
  if (kind.kind == kube::kPods.kind && (phase == "Succeeded" || phase == "Failed")) return;
  Parameters parameters;
  ReadParameters(object, parameters);
  if (kind.kind == kube::kPodGroups.kind && parameters.copies != 1)
    object["metadata"]["annotations"].Refuse("a PodGroup cannot have copies; copy its pods, or use a Job");
  for (int copy = 0; copy < parameters.copies && object.ok(); ++copy) {
    const std::string name = parameters.NameOfCopy(manifests::NameOf(object), copy);
    const JobKey key = FreeKey(object, name);
    Expansion expansion = expander_.Expand(kind, object, {{key.ns.str(), name}, "simulated"}, key.name.str());
    if (object.ok() && CheckPods(object, expansion)) AddCopy(object, std::move(expansion), parameters);
    parameters.arrival += parameters.arrival_interval;
  }
}

bool WorkloadReader::CheckPods(const Field& object, const Expansion& expansion) {
  for (const PodSet& set : expansion.pod_sets) {
    const PodInfo& pod = set.pods.front();
    // Another scheduler's pod matters only if it uses a node's resources from the start.
    if (pod.group.empty() && (pod.node.empty() || expansion.awaits_admission)) {
      warnings_.push_back(absl::StrCat(object.place(), " is left out: it is for the scheduler ",
                                       Quote(set.scheduler_name.Text())));
      return false;
    }
    if (!pod.node.empty() &&
        std::ranges::find(scenario_.nodes, pod.node, &NodeInfo::name) == scenario_.nodes.end())
      set.source["spec"]["nodeName"].Refuse("there is no Node " + Quote(pod.node.view()));
    if (!expansion.group && !groups_.contains(expansion.key)) {
      set.source["metadata"]["annotations"][codec::kGroupName].Refuse("there is no PodGroup " +
                                                                      Quote(expansion.key.str()));
    }
  }
  return object.ok() && (expansion.group || !expansion.pod_sets.empty());
}

void WorkloadReader::AddCopy(const Field& object, Expansion expansion, Parameters parameters) {
  Group& group = groups_[expansion.key];
  if (expansion.group) {
    // A batch Job's run time is that of one completion.
    if (const Field completions = object["spec"]["completions"]; completions && !expansion.pod_sets.empty()) {
      parameters.behaviour.run_time =
          parameters.behaviour.run_time * completions.Count(1) / std::ssize(expansion.pod_sets.front().pods);
    }
    expansion.group->persisted.reservation = {};  // It names pods by UIDs that are not kept.
    group = {scenario_.workloads.size(), parameters};
    scenario_.workloads.push_back({.group = *std::move(expansion.group)});
  } else {
    ReadParameters(object, group.parameters);
  }
  Workload& workload = scenario_.workloads[group.workload];
  workload.arrival = group.parameters.arrival;
  workload.behaviour = group.parameters.behaviour;
  for (PodSet& set : expansion.pod_sets) {
    for (PodInfo& pod : set.pods) {
      pod.claims.clear();  // A simulation has no storage.
      workload.pods.push_back(std::move(pod));
    }
  }
}

void WorkloadReader::Finish() {
  std::erase_if(scenario_.workloads, [this](const Workload& workload) {
    if (workload.pods.empty()) warnings_.push_back(workload.group.key.str() + " is left out: it has no pods");
    return workload.pods.empty();
  });
}

// Objects of different kinds may share a name, and jobs may not.
JobKey WorkloadReader::FreeKey(const Field& object, const std::string& name) const {
  JobKey key{Symbol(object["metadata"]["namespace"].Text("default")), Symbol(name)};
  while (groups_.contains(key))
    key.name = Symbol(absl::StrCat(key.name.view(), ".", absl::AsciiStrToLower(object["kind"].Text())));
  return key;
}

}  // namespace basalt::simulator
