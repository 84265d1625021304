// basalt snapshot
#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "scheduler/base/pretty.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/connection.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/cli/commands/snapshot/redaction.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/inputs.h"
#include "scheduler/codec/queue.h"
#include "scheduler/controllers/job/api/metadata.h"
#include "scheduler/controllers/job/api/spec.h"
#include "scheduler/session/conf/profile.h"

namespace basalt::commands {
namespace {

// The simulator refuses a name that leads nowhere, which a live cluster can have. So each kind is read after
// those that it refers to, and what would dangle is mended or left out.
class Snapshotter {
 public:
  explicit Snapshotter(const Connection& cluster) : cluster_(cluster) {}

  // Each object as JSON text, which takes a fraction of a tree's memory.
  absl::StatusOr<std::vector<std::string>> Take(const std::vector<Input>& inputs) && {
    for (const kube::Resource& resource :
         {kube::kNamespaces, kube::kNodes, kube::kPriorityClasses, kube::kBudgets}) {
      BASALT_RETURN_IF_ERROR(ReadAll(resource, [&](JsonView object) {
        names_[resource.kind].insert(object["metadata"]["name"].Text());
        items_.push_back(Redact(resource, object).Dump());
      }));
    }
    for (const Input& input : inputs) BASALT_RETURN_IF_ERROR(AddInput(input));
    BASALT_RETURN_IF_ERROR(ReadAll(kube::kQueues, [this](JsonView queue) { AddQueue(queue); }));
    BASALT_RETURN_IF_ERROR(ReadAll(kube::kPodGroups, [this](JsonView group) {
      groups_[codec::KeyOf(group)] = WithKnownClass(Redact(kube::kPodGroups, group));
    }));
    BASALT_RETURN_IF_ERROR(ReadAll(kube::kPods, [this](JsonView pod) { AddPod(pod); }));
    BASALT_RETURN_IF_ERROR(ReadAll(kube::kJobs, [this](JsonView job) { AddJob(job); }));

    std::ranges::stable_sort(workloads_, {}, &Workload::first);
    for (Workload& workload : workloads_) items_.push_back(std::move(workload.second));
    const Json mark = Json::Object({{"apiVersion", "simulate.basalt.sh/v1"},
                                    {"kind", "Snapshot"},
                                    {"takenAt", basalt::FormatTime(absl::Now())}});
    items_.insert(items_.begin(), mark.Dump());
    return std::move(items_);
  }

 private:
  using Workload = std::pair<std::string, std::string>;  // When it was created, and its text.

  absl::Status ReadAll(const kube::Resource& resource, absl::FunctionRef<void(JsonView)> visit) const {
    return cluster_.ForEach(kube::List(resource), visit);
  }

  absl::Status AddInput(const Input& input) {
    const codec::InputKind* kind = codec::FindInputKind(input.kind);
    if (kind == nullptr || !kind->simulated || names_.contains(kind->resource.kind)) return absl::OkStatus();
    const auto add = [&](JsonView object) { items_.push_back(Redact(kind->resource, object).Dump()); };
    absl::Status status;
    if (input.name.empty()) {
      status = cluster_.ForEach(kube::List(kind->resource, input.ns), add);
    } else if (const absl::StatusOr<Json> object = cluster_.Get(kind->resource, {input.ns, input.name});
               object.ok()) {
      add(object->view());
    } else {
      status = object.status();
    }
    if (!kind->optional || !absl::IsPermissionDenied(status))
      return absl::IsNotFound(status) ? absl::OkStatus() : status;
    Remark(absl::StrCat("warning: ", kind->resource.plural, " are left out: ", status.message()));
    return absl::OkStatus();
  }

  bool Exists(const kube::Resource& resource, JsonView name) {
    return name.Text().empty() || names_[resource.kind].contains(name.Text());
  }

  Json WithKnownClass(Json object) {
    if (Exists(kube::kPriorityClasses, object.view()["spec"]["priorityClassName"])) return object;
    Json spec = codec::CopyMember(object.view(), "spec");
    object.Set("spec", spec.Erase("priorityClassName"));
    return object;
  }

  void AddWorkload(const Json& object) {
    workloads_.emplace_back(object.view()["metadata"]["creationTimestamp"].Text(), object.Dump());
  }

  void AddQueue(JsonView queue) {
    const QueueInfo info = codec::DecodeQueue(queue).info;
    if (!info.fault.empty())
      return Remark(absl::StrCat("warning: Queue ", info.name.view(), " is left out: ", info.fault));
    items_.push_back(Redact(kube::kQueues, queue).Dump());
  }

  void AddPod(JsonView object) {
    const std::string phase = object["status"]["phase"].Text();
    if (phase == "Succeeded" || phase == "Failed" || object["metadata"]["deletionTimestamp"]) return;
    if (!Exists(kube::kNodes, object["spec"]["nodeName"])) return;
    Json pod = Redact(kube::kPods, object);
    if (const JsonView named = object["metadata"]["annotations"][codec::kGroupName]) {
      const auto group = groups_.find({codec::KeyOf(object).ns, named.Text()});
      if (group == groups_.end()) {
        if (!object["spec"]["nodeName"]) return;
        codec::SetAnnotation(pod, codec::kGroupName, std::nullopt);
      } else if (group->second.view()) {
        AddWorkload(std::exchange(group->second, Json()));  // With its first pod.
      }
    }
    jobs_with_pods_.insert(jobs::ControllerOf(object, kube::kJobs).uid);
    AddWorkload(pod);
  }

  // One that its queue has not admitted has no pods to speak for it.
  void AddJob(JsonView job) {
    if (job["status"]["state"]["phase"].Text() != "Pending" ||
        jobs_with_pods_.contains(job["metadata"]["uid"].Text()))
      return;
    const auto has_class = [this](JsonView task) {
      return Exists(kube::kPriorityClasses, task["template"]["spec"]["priorityClassName"]);
    };
    if (jobs::DecodeJob(job).fault.empty() && std::ranges::all_of(job["spec"]["tasks"].Items(), has_class))
      AddWorkload(WithKnownClass(Redact(kube::kJobs, job)));
  }

  const Connection& cluster_;
  std::map<absl::string_view, std::set<std::string>> names_;  // By kind.
  std::map<kube::ObjectKey, Json> groups_;                    // Null once it has been added.
  std::set<std::string> jobs_with_pods_;                      // UIDs.
  std::vector<Workload> workloads_;
  std::vector<std::string> items_;
};

absl::StatusOr<std::vector<Input>> InputsOf(const std::string& conf_file) {
  const absl::StatusOr<std::string> conf =
      conf_file.empty() ? std::string(Profile::BuiltInConf()) : ReadSmallFile(conf_file);
  if (!conf.ok()) return conf.status();
  const absl::StatusOr<std::unique_ptr<Profile>> profile = Profile::Load(*conf);
  if (!profile.ok())
    return absl::InvalidArgumentError(absl::StrCat(conf_file, ": ", profile.status().message()));
  return (*profile)->inputs();
}

}  // namespace

absl::Status Snapshot(const Options& options, const std::string& conf) {
  const absl::StatusOr<std::vector<Input>> inputs = InputsOf(conf);
  if (!inputs.ok()) return inputs.status();
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const absl::StatusOr<std::vector<std::string>> items = Snapshotter(*cluster).Take(*inputs);
  if (!items.ok()) return items.status();
  const bool json = options.output == "json";
  const char* separator = json ? R"({"apiVersion": "v1", "kind": "List", "items": [)"
                                 "\n"
                               : "";
  for (const std::string& item : *items) {
    const Json object = Json::Parse(item);
    BASALT_RETURN_IF_ERROR(Print(absl::StrCat(std::exchange(separator, json ? ",\n" : "---\n"),
                                              json ? ToPrettyJson(object.view()) : ToYaml(object.view()))));
  }
  return Print(json ? "]}\n" : "");
}

}  // namespace basalt::commands
