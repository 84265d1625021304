#include "scheduler/controllers/flow/job_flow.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"
#include "scheduler/controllers/flow/patch.h"

namespace basalt::flow {
namespace {

constexpr size_t kLongestLabel = 63;

std::string StepField(size_t index) { return absl::StrCat("spec.flows[", index, "]"); }

// Nothing if a part of the probe is not supported: the other parts alone might start the step too early.
std::optional<std::vector<TaskProbe>> ReadProbes(JsonView probe) {
  if (!probe["httpGetList"].Items().empty() || !probe["tcpSocketList"].Items().empty()) return std::nullopt;
  std::vector<TaskProbe> probes;
  for (const JsonView wire : probe["taskStatusList"].Items()) {
    const std::string phase = wire["phase"].Text();
    if (phase != "Running" && phase != "Succeeded" && phase != "Completed") return std::nullopt;
    probes.push_back({wire["taskName"].Text(), phase != "Running"});
  }
  return probes;
}

// The steps of one cycle, each waiting for the next, with the first repeated at the end. Empty if there is
// none. `targets` holds the indexes of each step's targets.
std::vector<size_t> FindCycle(const std::vector<std::vector<size_t>>& targets) {
  enum class Visit : uint8_t { kNotYet, kOnPath, kDone };
  std::vector<Visit> visits(targets.size());
  std::vector<size_t> followed(targets.size());
  for (size_t first = 0; first < targets.size(); ++first) {
    for (std::vector<size_t> path = {first}; !path.empty();) {
      const size_t step = path.back();
      if (followed[step] == targets[step].size()) {
        visits[step] = Visit::kDone;
        path.pop_back();
        continue;
      }
      visits[step] = Visit::kOnPath;
      const size_t target = targets[step][followed[step]++];
      if (visits[target] == Visit::kDone) continue;
      path.push_back(target);
      if (visits[target] == Visit::kOnPath) return {std::ranges::find(path, target), path.end()};
    }
  }
  return {};
}

// It repeats the definition's rules, because Volcano's definition has none, and adds the one about cycles.
std::string FindFault(const FlowSpec& flow) {
  if (flow.steps.empty()) return "spec.flows: there must be a step";
  std::map<std::string, size_t> indexes;
  for (const Step& step : flow.steps) {
    const size_t index = indexes.size();
    if (!indexes.emplace(step.name, index).second)
      return absl::StrCat(StepField(index), ".name: ", Quote(step.name), " occurs twice");
    if (step.job.size() > kLongestLabel)
      return absl::StrCat(StepField(index), ".name: the Job's name ", Quote(step.job),
                          " is over 63 characters");
  }
  std::vector<std::vector<size_t>> targets(flow.steps.size());
  for (size_t index = 0; index < flow.steps.size(); ++index) {
    for (const std::string& target : flow.steps[index].targets) {
      const auto found = indexes.find(target);
      if (found == indexes.end())
        return absl::StrCat(StepField(index), ".dependsOn.targets: there is no step ", Quote(target));
      targets[index].push_back(found->second);
    }
  }
  std::vector<std::string> cycle;
  for (const size_t index : FindCycle(targets)) cycle.push_back(Quote(flow.steps[index].name));
  if (cycle.empty()) return "";
  constexpr size_t kMostNamed = 8;
  if (cycle.size() > kMostNamed) {
    cycle.resize(kMostNamed);
    cycle.back() = "...";
  }
  return "spec.flows: dependsOn forms a cycle: " + absl::StrJoin(cycle, " -> ");
}

// Says whether the member was DeleteSelf.
bool WeakenDeleteSelf(Json& object, absl::string_view member) {
  if (object.view()[member].Text() != "DeleteSelf") return false;
  object.Set(member, "DeleteCluster");
  return true;
}

}  // namespace

std::string FlowSpec::JobName(absl::string_view step) const { return absl::StrCat(meta.id.name, "-", step); }

FlowSpec DecodeJobFlow(JsonView object) {
  FlowSpec flow{.meta = jobs::Metadata::Of(object),
                .deletes_jobs = object["spec"]["jobRetainPolicy"].Text() == "delete"};
  for (const JsonView wire : object["spec"]["flows"].Items()) {
    const auto probes = ReadProbes(wire["dependsOn"]["probe"]);
    if (!probes) {
      flow.warnings.push_back(StepField(flow.steps.size()) +
                              ".dependsOn.probe: only taskStatusList with the phase Running, Succeeded or "
                              "Completed is supported, so the step waits until its targets have completed");
    }
    flow.steps.push_back({.name = wire["name"].Text(),
                          .job = flow.JobName(wire["name"].Text()),
                          .targets = wire["dependsOn"]["targets"].Texts(),
                          .probes = probes.value_or(std::vector<TaskProbe>()),
                          .patch = Json(wire["patch"]["jobSpec"])});
  }
  flow.fault = FindFault(flow);
  return flow;
}

JobTemplate DecodeJobTemplate(JsonView object) {
  return {jobs::Metadata::Of(object), Json(object["spec"]), object["status"]["jobDependsOnList"].Texts()};
}

Json JobManifest(const FlowSpec& flow, const Step& step, const JobTemplate& job_template) {
  const kube::ObjectId& owner = flow.meta.id;
  jobs::Child job{kube::kJobs, step.job};
  job.annotations[std::string(kCreatedByFlow)] = absl::StrCat(owner.ns, ".", owner.name);
  job.annotations[std::string(kCreatedByTemplate)] = absl::StrCat(owner.ns, ".", step.name);
  job.labels = job.annotations;
  // The API server would refuse the Job, and only Volcano needs the labels.
  std::erase_if(job.labels, [](const auto& label) { return label.second.size() > kLongestLabel; });
  Json manifest = jobs::ChildManifest(job, kJobFlows, owner);
  manifest.Set("spec", PatchJobSpec(job_template.spec.view(), step.patch.view()));
  return manifest;
}

std::string TemplateOf(const jobs::Metadata& job) {
  const std::string prefix = job.id.ns + ".";
  for (const jobs::StringMap* map : {&job.labels, &job.annotations}) {
    const auto found = map->find(std::string(kCreatedByTemplate));
    if (found != map->end() && found->second.starts_with(prefix)) return found->second.substr(prefix.size());
  }
  return "";
}

std::optional<Json> WithoutSelfDeletion(JsonView job) {
  const JsonView spec = job["spec"];
  bool deletes_itself = static_cast<bool>(spec["ttlSecondsAfterFinished"]);
  Json policy(spec["deletionPolicy"]);
  for (const char* outcome : {"onSuccess", "onFailure"}) deletes_itself |= WeakenDeleteSelf(policy, outcome);
  policy.Erase("rules");
  for (const JsonView wire : spec["deletionPolicy"]["rules"].Items()) {
    Json rule(wire);
    deletes_itself |= WeakenDeleteSelf(rule, "policy");
    policy.AppendTo("rules", std::move(rule));
  }
  if (!deletes_itself) return std::nullopt;
  return Json(job).Set("spec", Json(spec).Erase("ttlSecondsAfterFinished").Set("deletionPolicy", policy));
}

}  // namespace basalt::flow
