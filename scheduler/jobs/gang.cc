#include "scheduler/jobs/gang.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group_memory.h"
#include "scheduler/jobs/keys.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/kept_room.h"
#include "scheduler/model/quantity.h"
#include "scheduler/model/text.h"

namespace basalt::jobs {
namespace {

using kube::Json;

void Charge(Gang& gang, const TaskSpec& task, int32_t pods) {
  gang.requests += task.requests.Times(pods);
  gang.limits += task.limits.Times(pods);
}

void ChargeMinimum(Gang& gang, const JobSpec& job,
                   const std::function<int32_t(const std::string&)>& priority) {
  std::vector<const TaskSpec*> tasks;
  for (const TaskSpec& task : job.tasks) {
    if (!task.decisive) tasks.push_back(&task);
  }
  std::ranges::stable_sort(tasks, std::greater(), [&](const TaskSpec* task) {
    return priority(task->pod.view()["spec"]["priorityClassName"].Text());
  });
  int32_t left = job.min_available;
  const auto take = [&](const TaskSpec& task, int32_t most) {
    const int32_t pods = std::min(left, most);
    Charge(gang, task, pods);
    left -= pods;
  };
  const bool minimums_first = job.task_minimums_count();
  for (const TaskSpec* task : tasks) take(*task, minimums_first ? task->min_available : 0);
  for (const TaskSpec* task : tasks) take(*task, task->replicas - (minimums_first ? task->min_available : 0));
}

// Under bare names, and also as a ResourceQuota counts them.
Json MinResources(const Gang& gang) {
  Json wire = codec::EncodeResources(gang.requests);
  gang.requests.ForEach([&wire](const ResourceName& name, Amount amount) {
    wire.Set(absl::StrCat(name == ResourceName::Pods() ? "count/" : "requests.", name.view()),
             FormatAmount(name, amount));
  });
  gang.limits.ForEach([&wire](const ResourceName& name, Amount amount) {
    wire.Set(absl::StrCat("limits.", name.view()), FormatAmount(name, amount));
  });
  return wire;
}

Json SubGroup(const TaskSpec& task) {
  const Json selector = Json::Object({{"matchLabels", Json::Object({{kTaskKey, task.name}})}});
  Json policy = Json::Object({{"name", task.name},
                              {"subGroupSize", task.partitions->size},
                              {"minSubGroups", task.partitions->minimum},
                              {"labelSelector", selector}});
  policy.AppendTo("matchLabelKeys", kPartitionKey);
  if (task.partitions->topology.view()) policy.Set("networkTopology", task.partitions->topology);
  return policy;
}

Json GangSpec(const JobSpec& job, const Gang& gang) {
  Json minimums = Json::Object();
  for (const auto& [task, minimum] : gang.task_minimums) minimums.Set(task, minimum);
  Json spec = Json::Object({{"minMember", gang.min_member},
                            {"minTaskMember", minimums},
                            {"minResources", MinResources(gang)},
                            {"queue", job.queue}});
  if (!job.priority_class.empty()) spec.Set("priorityClassName", job.priority_class);
  if (job.topology.view()) spec.Set("networkTopology", job.topology);
  for (const TaskSpec& task : job.tasks) {
    if (task.partitions) spec.AppendTo("subGroupPolicy", SubGroup(task));
  }
  return spec;
}

std::optional<std::string> GraceOf(const JobSpec& job) {
  const auto found = job.meta.annotations.find(std::string(kCheckpointGraceKey));
  return found == job.meta.annotations.end() ? std::nullopt : std::optional(found->second);
}

// A grace that was set on the PodGroup stays, until the Job gets a new one.
void InheritGrace(Json& group, const JobSpec& job) {
  const kube::JsonView annotations = group.view()["metadata"]["annotations"];
  const std::string inherited = annotations[kInheritedGraceKey].Text();
  const std::optional<std::string> grace = GraceOf(job);
  if (grace ? *grace != inherited : annotations[kCheckpointGraceKey].Text() == inherited)
    codec::SetAnnotation(group, kCheckpointGraceKey, grace);
  codec::SetAnnotation(group, kInheritedGraceKey, grace);
}

// The workload may report on the PodGroup too, so its time is only ever raised.
bool IsNews(absl::Time saved, absl::string_view stored) {
  return saved > ParseTime(stored).value_or(absl::InfinitePast());
}

}  // namespace

Gang WorkingGang(const JobSpec& job, const std::set<std::string>& held,
                 const std::function<int32_t(const std::string&)>& priority) {
  Gang gang{.min_member = job.min_available};
  ChargeMinimum(gang, job, priority);
  const bool minimums_count = job.task_minimums_count();
  int32_t possible = 0;
  for (const TaskSpec& task : job.tasks) {
    const bool waits = held.contains(task.name);
    const int32_t excused = waits && minimums_count ? task.min_available : 0;
    gang.task_minimums[task.name] = task.min_available - excused;
    gang.min_member -= excused;
    possible += waits ? 0 : task.replicas;
  }
  gang.min_member = std::min(gang.min_member, possible);
  return gang;
}

Gang RemnantGang(const JobSpec& job, const TaskCounts& kept) {
  Gang gang{.task_minimums = kept};
  for (const auto& [name, pods] : kept) {
    gang.min_member += pods;
    if (const TaskSpec* task = job.FindTask(name)) Charge(gang, *task, pods);
  }
  return gang;
}

bool IsUpToDate(const GroupInfo& group, const JobSpec& job, const Gang& gang) {
  const GroupSpec& spec = group.spec;
  const auto annotation = [&spec](absl::string_view key) {
    const Symbol* value = spec.annotations.Find(Symbol(key));
    return value == nullptr ? std::nullopt : std::optional(value->str());
  };
  TaskCounts minimums;
  for (const auto& [task, minimum] : spec.min_role_members) minimums[task.str()] = minimum;
  return spec.min_member == gang.min_member && minimums == gang.task_minimums &&
         spec.min_resources.value_or(Resources()) == gang.requests && spec.queue.view() == job.queue &&
         spec.priority_class.view() == job.priority_class && spec.no_surplus == gang.no_surplus &&
         annotation(kInheritedGraceKey) == GraceOf(job) && RequestOn(spec) == gang.asked_at &&
         annotation(kKeptRoomKey) == gang.kept_room &&
         !IsNews(gang.saved, annotation(kCheckpointTimeKey).value_or(""));
}

std::string GroupName(const JobSpec& job) { return absl::StrCat(job.name(), "-", job.meta.id.uid); }

Json NewGroup(const JobSpec& job, const Gang& gang) {
  Child group{kube::kPodGroups, GroupName(job), job.meta.labels, job.meta.annotations};
  // Only a time that has been checked is passed on.
  for (const absl::string_view key : {kCheckpointTimeKey, kVolcanoCheckpointTimeKey, kCheckpointPathKey}) {
    group.annotations.erase(std::string(key));
  }
  std::erase_if(group.annotations, [](const auto& entry) { return codec::StoresMemory(entry.first); });
  return UpdatedGroup(ChildManifest(group, kube::kJobs, job.meta.id), job, gang);
}

Json UpdatedGroup(Json stored, const JobSpec& job, const Gang& gang) {
  stored.Set("spec", GangSpec(job, gang));
  codec::SetAnnotation(stored, codec::kNoSurplus,
                       gang.no_surplus ? std::optional<std::string>("true") : std::nullopt);
  InheritGrace(stored, job);
  codec::SetAnnotation(
      stored, kCheckpointRequestedKey,
      gang.asked_at == kNever ? std::nullopt : std::optional(basalt::FormatTime(gang.asked_at)));
  codec::SetAnnotation(stored, kKeptRoomKey, gang.kept_room);
  if (IsNews(gang.saved, stored.view()["metadata"]["annotations"][kCheckpointTimeKey].Text())) {
    codec::SetAnnotation(stored, kCheckpointTimeKey, basalt::FormatTime(gang.saved));
  }
  return stored;
}

}  // namespace basalt::jobs
