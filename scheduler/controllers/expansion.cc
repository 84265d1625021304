#include "scheduler/controllers/expansion.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/manifests/defaults.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/decide/decide.h"
#include "scheduler/controllers/job/render/pod_draft.h"
#include "scheduler/controllers/podgroup/auto_group.h"

namespace basalt {
namespace {

bool IsKind(const kube::Resource& one, const kube::Resource& other) {
  return one.api_version == other.api_version && one.kind == other.kind;
}

// The decoders of custom kinds take a value of the wrong type, such as a number in quotes, for absent. On a
// cluster the CRD refuses it. Here these two functions do.
void CheckJobTypes(const manifests::Field& spec) {
  const auto check = [](const manifests::Field& part, std::initializer_list<const char*> numbers) {
    for (const char* key : numbers) part[key].Int();
    for (const manifests::Field& policy : part["policies"].Items()) policy["exitCode"].Int();
  };
  check(spec, {"minAvailable", "minSuccess", "maxRetry", "ttlSecondsAfterFinished"});
  spec["minAvailable"].Count(0);
  if (spec["tasks"].Items().empty()) spec["tasks"].Refuse("is missing");
  for (const manifests::Field& task : spec["tasks"].Items()) {
    check(task, {"replicas", "minAvailable", "maxRetry"});
    task["replicas"].Count(0);
    task["minAvailable"].Count(0);
    check(task["partitionPolicy"], {"totalPartitions", "partitionSize", "minPartitions"});
    manifests::ReadPodAsWritten(task["template"]);
  }
}

void CheckGroupTypes(const manifests::Field& spec) {
  spec["minMember"].Int();
  for (const auto& [role, minimum] : spec["minTaskMember"].Members()) minimum.Int();
  for (const manifests::Field& policy : spec["subGroupPolicy"].Items()) {
    policy["subGroupSize"].Int();
    policy["minSubGroups"].Int();
  }
}

Json WithId(JsonView object, const kube::ObjectId& id) {
  Json meta = codec::CopyMember(object, "metadata");
  meta.Set("name", id.name).Set("namespace", id.ns).Set("uid", id.uid).Erase("deletionTimestamp");
  Json copy(object);
  copy.Set("metadata", std::move(meta));
  return copy;
}

// How many pods a Deployment, a StatefulSet or a batch Job starts with.
int32_t FirstPodCount(const kube::Resource& kind, const manifests::Field& spec) {
  if (!IsKind(kind, kube::kBatchJobs)) return spec["replicas"].Count(1);
  const int32_t parallelism = spec["parallelism"].Count(1);
  return std::min(parallelism, spec["completions"].Count(parallelism));
}

// What the podgroup controller would read from the workload, just after it has been created.
OwnerWorkload ReadOwner(const kube::Resource& kind, const manifests::Field& object) {
  object["metadata"]["annotations"][codec::kGroupMinMember].Count(1);
  Json created(object.view());
  const std::string message = manifests::ToProtobuf(kind, object.With(created.Erase("status").view()));
  return DecodeWorkload(IsKind(kind, kube::kDeployments) ? kube::kReplicaSets : kind, message).value();
}

// Of all that scheduling reads, only these differ between the pods of a task. Setting them is many times
// faster than rendering each pod.
void SetReplicaIndex(k8s::ObjectMeta& pod, const jobs::TaskSpec& task, int32_t index) {
  manifests::PutEntry(*pod.mutable_labels(), jobs::kIndexKey, absl::StrCat(index));
  manifests::PutEntry(*pod.mutable_annotations(), jobs::kIndexKey, absl::StrCat(index));
  if (task.partitions)
    manifests::PutEntry(*pod.mutable_labels(), jobs::kPartitionKey,
                        absl::StrCat(index / task.partitions->size));
}

}  // namespace

std::optional<kube::Resource> WorkloadKindOf(JsonView object) {
  for (const kube::Resource& kind : kWorkloadKinds) {
    if (object["apiVersion"].Text() == kind.api_version && object["kind"].Text() == kind.kind) return kind;
  }
  return std::nullopt;
}

Expansion WorkloadExpander::Expand(const kube::Resource& kind, const manifests::Field& object,
                                   const kube::ObjectId& id, const std::string& group_name) {
  if (IsKind(kind, kube::kPodGroups)) return ExpandPodGroup(object, id);
  if (IsKind(kind, kube::kJobs)) return ExpandVolcanoJob(object, id, group_name);
  return ExpandBuiltIn(kind, object, id, group_name);
}

Expansion WorkloadExpander::ExpandPodGroup(const manifests::Field& object, const kube::ObjectId& id) const {
  CheckGroupTypes(object["spec"]);
  CheckPriorityClass(object["spec"]["priorityClassName"]);
  const GroupInfo group = codec::DecodeGroup(WithId(object.view(), id).view());
  return {.key = group.key, .group = group};
}

// Two syncs of the Job controller. The first creates the PodGroup, and the second, once that is admitted,
// the pods.
Expansion WorkloadExpander::ExpandVolcanoJob(const manifests::Field& object, const kube::ObjectId& id,
                                             const std::string& group_name) {
  const manifests::Field spec = object["spec"];
  CheckJobTypes(spec);
  CheckPriorityClass(spec["priorityClassName"]);
  const auto priority = [&classes = options_.priority_classes](const std::string& name) {
    const auto found = std::ranges::find(classes, Symbol(name), &PriorityClassInfo::name);
    return found == classes.end() ? 0 : found->value;
  };
  jobs::Observed observed{.job = jobs::DecodeJob(WithId(object.view(), id).view()),
                          .resource_state = jobs::ResourceState::kCreated,
                          .priority = priority};
  jobs::JobSpec& job = observed.job;
  observed.dry_run = {.generation = job.meta.generation};  // The checks above take its place.
  if (!job.fault.empty()) object.Refuse(job.fault);
  if (!CountPods(object, job.replicas())) return {};
  // The tasks that plugins add come after these.
  const std::vector<manifests::Field> written = spec["tasks"].Items();
  for (size_t index = 0; options_.ignore_depends_on && index < written.size(); ++index)
    job.tasks[index].depends_on.clear();

  const jobs::Changes first = jobs::Decide(observed, options_.now);
  if (!first.group) {
    object.Refuse("it would get no PodGroup: " + first.status.message);
    return {};
  }
  const Json stored = jobs::NewGroup(job, *first.group);
  observed.group = codec::DecodeGroup(stored.view());
  observed.group->status.phase = GroupPhase::kInqueue;
  observed.group_body = stored.Dump();
  observed.status = first.status;
  const jobs::Changes second = jobs::Decide(observed, options_.now);
  if (!options_.ignore_depends_on && std::ssize(second.create_pods) < job.replicas())
    warnings_.push_back(object.place() + ": the tasks that depend on others are left out");

  const JobKey key{Symbol(id.ns), group_name.empty() ? observed.group->key.name : Symbol(group_name)};
  Expansion expansion{
      key, GroupInfo{.key = key, .spec = observed.group->spec}, {}, /*awaits_admission=*/true};
  k8s::Pod pod;
  for (const auto& replica : second.create_pods) {
    const jobs::TaskSpec& task = *job.FindTask(replica.task);
    if (replica.index == 0) {
      const size_t position = &task - job.tasks.data();
      const manifests::Field source =
          position < written.size() ? written[position]["template"] : spec["plugins"];
      const Json manifest =
          jobs::PodManifest(job, second.status, replica, {key.name.str(), options_.scheduler_names.front()});
      pod = manifests::ReadPodAsWritten(source.With(manifest.view()));
      Admit(pod, source, key);
      const manifests::Field own_scheduler = source["spec"]["schedulerName"];
      expansion.pod_sets.push_back({source, own_scheduler ? own_scheduler : spec["schedulerName"]});
    }
    SetReplicaIndex(*pod.mutable_metadata(), task, replica.index);
    expansion.pod_sets.back().pods.push_back(Create(pod, replica.PodName(id.name)));
  }
  return expansion;
}

Expansion WorkloadExpander::ExpandBuiltIn(const kube::Resource& kind, const manifests::Field& object,
                                          const kube::ObjectId& id, const std::string& group_name) {
  const bool bare = IsKind(kind, kube::kPods);
  if (object["spec"]["suspend"].Bool()) {
    warnings_.push_back(object.place() + " is left out: it is suspended");
    return {};
  }
  const int32_t count = bare ? 1 : FirstPodCount(kind, object["spec"]);
  if (count == 0 || !CountPods(object, count)) return {};

  const manifests::Field source = bare ? object : object["spec"]["template"];
  const codec::Owner owner{std::string(kind.api_version), std::string(kind.kind), id.name, id.uid};
  const manifests::Field named = source["metadata"]["annotations"][codec::kGroupName];
  const JobKey key{Symbol(id.ns),
                   Symbol(named.Text(group_name.empty() ? codec::GroupNameFor(owner) : group_name))};
  k8s::Pod pod = manifests::ReadPodAsWritten(source);
  if (!bare) {
    k8s::OwnerReference& controller = *pod.mutable_metadata()->add_owner_references();
    controller.set_controller(true);
    controller.set_api_version(owner.api_version);
  }
  if (IsKind(kind, kube::kBatchJobs)) {
    // Kubernetes adds these, and a Job's pods often select each other by them.
    for (const char* label : {"job-name", "batch.kubernetes.io/job-name"})
      manifests::PutEntry(*pod.mutable_metadata()->mutable_labels(), label, id.name);
  }
  Admit(pod, source, key);

  Expansion expansion{.key = key, .pod_sets = {{source, source["spec"]["schedulerName"]}}};
  std::vector<PodInfo>& pods = expansion.pod_sets.back().pods;
  for (int32_t index = 0; index < count; ++index)
    pods.push_back(Create(pod, bare ? id.name : absl::StrCat(id.name, "-", index)));
  const OwnerWorkload workload = bare ? OwnerWorkload() : ReadOwner(kind, object);
  if (named.Text().empty()) {
    const Json group = NewAutoGroup(key, owner, AutoGroupTemplate({.live = {&pods.front()}}, workload));
    expansion.group = {.key = key, .spec = codec::DecodeGroup(group.view()).spec};
  }
  return expansion;
}

void WorkloadExpander::Admit(k8s::Pod& pod, const manifests::Field& source, const JobKey& group) const {
  k8s::ObjectMeta& meta = *pod.mutable_metadata();
  meta.set_namespace_(group.ns.str());
  meta.clear_deletion_timestamp();
  manifests::PutEntry(*meta.mutable_annotations(), codec::kGroupName, group.name.view());
  k8s::PodSpec& spec = *pod.mutable_spec();
  if (options_.basalt_is_default && spec.scheduler_name().empty())
    spec.set_scheduler_name(options_.scheduler_names.front());

  if (spec.has_priority()) return;  // It comes from a cluster, and its class may be gone.
  CheckPriorityClass(source["spec"]["priorityClassName"]);
  spec.set_priority(0);
  for (const PriorityClassInfo& each : options_.priority_classes) {
    if (spec.priority_class_name().empty() ? !each.global_default
                                           : each.name.view() != spec.priority_class_name())
      continue;
    spec.set_priority_class_name(each.name.str());
    spec.set_priority(each.value);
    if (!each.may_preempt) spec.set_preemption_policy("Never");
  }
}

PodInfo WorkloadExpander::Create(const k8s::Pod& admitted, const std::string& name) {
  k8s::Pod& pod = buffer_;
  pod = admitted;
  pod.mutable_metadata()->set_name(name);
  manifests::ApplyDefaults(pod);
  PodInfo info = decoder_.Decode(pod.SerializeAsString()).value().info;
  if (info.node.empty()) return info;
  // The decoder skips the node rules of a bound pod, but this one may be evicted and created again.
  pod.mutable_spec()->clear_node_name();
  info.shape = decoder_.Decode(pod.SerializeAsString()).value().info.shape;
  return info;
}

void WorkloadExpander::CheckPriorityClass(const manifests::Field& name) const {
  const std::string text = name.Text();
  if (!text.empty() &&
      std::ranges::count(options_.priority_classes, Symbol(text), &PriorityClassInfo::name) == 0)
    name.Refuse("there is no PriorityClass " + Quote(text));
}

bool WorkloadExpander::CountPods(const manifests::Field& object, int64_t pods) {
  if ((pods_ += pods) > options_.most_pods)
    object.Refuse(absl::StrCat("with it there are ", pods_, " pods, and the most is ", options_.most_pods));
  bytes_ += pods * std::ssize(object.view().Dump());
  if (bytes_ >> 20 >= options_.most_mebibytes)
    object.Refuse(absl::StrCat("its size times its pods is above ", options_.most_mebibytes, " MiB"));
  return object.ok();
}

}  // namespace basalt
