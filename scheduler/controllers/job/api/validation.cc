#include "scheduler/controllers/job/api/validation.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/model/quantity.h"

namespace basalt::jobs {
namespace {

constexpr size_t kLongestLabel = 63;

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::Status CheckPolicies(const std::vector<Policy>& policies, absl::string_view field) {
  std::set<Event> events;
  std::set<int32_t> exit_codes;
  for (const Policy& policy : policies) {
    if (policy.events.empty() != policy.exit_code.has_value()) {
      return Invalid(field, ": a policy needs either events or an exitCode");
    }
    if (policy.exit_code && (policy.exit_code == 0 || !exit_codes.insert(*policy.exit_code).second)) {
      return Invalid(field, ": exitCode ", *policy.exit_code, " is zero or occurs twice");
    }
    for (const Event event : policy.events) {
      if (!events.insert(event).second) return Invalid(field, ": the event ", Spell(event), " occurs twice");
    }
  }
  if (events.contains(Event::kAny) && events.size() > 1) return Invalid(field, ": * must be the only event");
  return absl::OkStatus();
}

bool HasWholeCpus(JsonView spec) {
  for (const char* list : {"containers", "initContainers"}) {
    for (const JsonView container : spec[list].Items()) {
      const JsonView resources = container["resources"];
      const std::string cpu =
          resources[resources["requests"].Members().empty() ? "limits" : "requests"]["cpu"].Text();
      const Amount millis = ParseAmount(ResourceName::Cpu(), cpu).value_or(0);
      if (millis == 0 || millis % 1000 != 0) return false;
    }
  }
  return true;
}

absl::Status CheckTask(const JobSpec& job, const TaskSpec& task) {
  const std::string field = absl::StrCat("spec.tasks[", &task - job.tasks.data(), "]");
  const JsonView pod = task.pod.view()["spec"];
  if (job.FindTask(task.name) != &task) return Invalid(field, ".name: ", Quote(task.name), " occurs twice");
  if (task.partitions && task.partitions->minimum > task.partitions->total)
    return Invalid(field, ".partitionPolicy.minPartitions: must not be more than totalPartitions");
  if (task.min_available < 0 || task.min_available > task.replicas) {
    return Invalid(field, ".minAvailable: must be between 0 and its replicas");
  }
  if (pod["containers"].Items().empty())
    return Invalid(field, ".template.spec.containers: there must be one");
  if (const auto& parts = task.partitions) {
    if (int64_t{parts->total} * parts->size != task.replicas) {
      return Invalid(field, ".partitionPolicy: totalPartitions x partitionSize must equal replicas");
    }
    if (parts->minimum > 0 && int64_t{parts->minimum} * parts->size != task.min_available) {
      return Invalid(field, ".partitionPolicy: minPartitions x partitionSize must equal minAvailable");
    }
  }
  if (!task.topology_policy.empty() && task.topology_policy != "none" && !HasWholeCpus(pod)) {
    return Invalid(field, ".topologyPolicy: every container must ask for whole CPUs");
  }
  for (const std::string& other : task.depends_on) {
    if (job.FindTask(other) == nullptr) return Invalid(field, ".dependsOn: there is no task ", Quote(other));
  }
  return CheckPolicies(task.policies, field + ".policies");
}

absl::Status CheckForCycle(const JobSpec& job) {
  std::set<std::string> started;
  const auto can_start = [&started](const TaskSpec& task) {
    return !started.contains(task.name) &&
           std::ranges::all_of(task.depends_on,
                               [&](const std::string& other) { return started.contains(other); });
  };
  for (auto next = job.tasks.begin();
       (next = std::ranges::find_if(job.tasks, can_start)) != job.tasks.end();) {
    started.insert(next->name);
  }
  return started.size() == job.tasks.size() ? absl::OkStatus()
                                            : Invalid("spec.tasks: dependsOn forms a cycle");
}

}  // namespace

absl::Status CheckSize(const TaskSpec& task) {
  constexpr size_t kMostContainers = 100;
  const JsonView pod = task.pod.view()["spec"];
  if (task.name.size() > kLongestLabel) return Invalid("name: must be at most 63 characters");
  if (task.depends_on.size() > kMostTasks)
    return Invalid("dependsOn: must name at most ", kMostTasks, " tasks");
  for (const char* name : {"hostname", "subdomain"}) {
    if (pod[name].Text().size() > kLongestLabel)
      return Invalid("template.spec.", name, ": must be at most 63 characters");
  }
  if (pod["containers"].Items().size() + pod["initContainers"].Items().size() > kMostContainers)
    return Invalid("template.spec: must have at most ", kMostContainers, " containers");
  return absl::OkStatus();
}

absl::Status Validate(const JobSpec& job) {
  if (job.name().size() > kLongestLabel) return Invalid("metadata.name: must be at most 63 characters");
  if (job.tasks.empty()) return Invalid("spec.tasks: there must be one");
  for (const TaskSpec& task : job.tasks) BASALT_RETURN_IF_ERROR(CheckTask(job, task));
  if (job.min_available > job.replicas()) {
    return Invalid("spec.minAvailable: ", job.min_available, " is more than the ", job.replicas(),
                   " replicas");
  }
  BASALT_RETURN_IF_ERROR(CheckPolicies(job.policies, "spec.policies"));
  std::set<std::string> paths;
  for (const Volume& volume : job.volumes) {
    if (volume.mount_path.empty() || !paths.insert(volume.mount_path).second) {
      return Invalid("spec.volumes: the mountPath ", Quote(volume.mount_path), " is empty or occurs twice");
    }
  }
  for (const std::string& head : job.head_tasks) {
    if (job.FindTask(head) == nullptr)
      return Invalid("spec.deletionPolicy.headTasks: there is no task ", Quote(head));
  }
  return CheckForCycle(job);
}

}  // namespace basalt::jobs
