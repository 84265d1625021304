#include "scheduler/daemon/fit_check.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/manifests/built_in.h"
#include "scheduler/codec/pod_shape.h"
#include "scheduler/controllers/job/render/gang.h"
#include "scheduler/model/quantity.h"
#include "scheduler/model/storage.h"

namespace basalt {
namespace {

// One task's pods, and what the nodes have for them.
struct TaskFit {
  const jobs::TaskSpec* spec;
  int32_t minimum = 0;
  Shape shape;
  int64_t slots = 0;                    // For so many of its pods, if they had the nodes to themselves.
  std::map<std::string, int> refusals;  // How many nodes gave each reason.
};

// Without its pods, and without the conditions that pass.
Node EmptyCopy(const Node& node) {
  Node empty{.info = node.info, .present = true, .index = node.index};
  empty.info.ready = true;
  empty.info.cordoned = false;
  std::erase_if(empty.info.taints,
                [](const Taint& taint) { return absl::StartsWith(taint.key.view(), "node.kubernetes.io/"); });
  return empty;
}

// Says whether the node could take any of the task's pods.
bool CountSlots(const Node& node, const Scheduler& scheduler, TaskFit& task) {
  if (scheduler.has_profile()) {
    for (const NodeFilter* filter : scheduler.profile().hooks().node_filters) {
      const Refusal refusal = filter->Filter(task.shape, node, Horizon::kNow);
      if (!refusal) continue;
      ++task.refusals[refusal.str()];
      return false;
    }
  }
  if (const auto lacking = task.shape.requests.FirstAbove(node.info.allocatable)) {
    ++task.refusals[absl::StrCat("node(s) have too little ", lacking->view(), " for one pod")];
    return false;
  }
  int64_t pods = task.shape.host_ports.empty() ? task.spec->replicas : std::min(task.spec->replicas, 1);
  task.shape.requests.ForEach([&](const ResourceName& name, Amount amount) {
    pods = std::min(pods, node.info.allocatable[name] / amount);
  });
  task.slots += pods;
  return true;
}

// The least that any choice of the Job's minimum asks for at one time. A task that depends on others may
// start after they have ended.
Resources LeastRequests(const jobs::JobSpec& job, const std::vector<TaskFit>& tasks) {
  Resources requests;
  std::optional<Resources> smallest;
  int32_t left = job.min_available;
  for (const TaskFit& task : tasks) {
    if (task.spec->decisive) continue;
    if (!task.spec->depends_on.empty()) {
      left -= task.spec->replicas;
      continue;
    }
    requests += task.shape.requests.Times(task.minimum);
    left -= task.minimum;
    if (task.spec->replicas > task.minimum)
      smallest = smallest ? smallest->Min(task.shape.requests) : task.shape.requests;
  }
  return requests + smallest.value_or(Resources()).Times(std::max(left, 0));
}

std::string DescribeShortfall(const TaskFit& task, int32_t needed) {
  std::string text = absl::StrCat("task ", task.spec->name, " needs ", needed,
                                  " pod(s), and empty nodes would fit ", task.slots);
  const auto format = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.second, " ", entry.first);
  };
  if (!task.refusals.empty()) absl::StrAppend(&text, " (", absl::StrJoin(task.refusals, ", ", format), ")");
  return text;
}

std::string CheckNodes(const Cluster& cluster, const Scheduler& scheduler, const jobs::JobSpec& job,
                       std::vector<TaskFit>& tasks) {
  Resources usable;
  for (const std::unique_ptr<Node>& node : cluster.nodes()) {
    if (!node || !node->present) continue;
    const Node empty = EmptyCopy(*node);
    bool used = false;
    for (TaskFit& task : tasks) used |= CountSlots(empty, scheduler, task);
    if (used) usable += empty.info.allocatable;
  }
  int64_t placeable = 0;
  for (const TaskFit& task : tasks) {
    if (task.slots < task.minimum) return DescribeShortfall(task, task.minimum);
    if (!task.spec->decisive) placeable += std::min<int64_t>(task.slots, task.spec->replicas);
  }
  for (const TaskFit& task : tasks) {
    if (placeable < job.min_available && task.slots < task.spec->replicas) {
      return DescribeShortfall(task, static_cast<int32_t>(std::min<int64_t>(
                                         task.spec->replicas, task.slots + job.min_available - placeable)));
    }
  }
  const Resources least = LeastRequests(job, tasks);
  const auto lacking = least.FirstAbove(usable);
  if (!lacking) return "";
  return absl::StrCat("its minimum needs ", lacking->view(), " ", FormatAmount(*lacking, least[*lacking]),
                      ", and the nodes that it may use have ", FormatAmount(*lacking, usable[*lacking]));
}

// Null if it is not known. The PodGroup has it, since `default` may stand for the namespace's own queue.
const Queue* ChargedQueue(const Cluster& cluster, const jobs::JobSpec& job) {
  const Job* group = cluster.FindJob({Symbol(job.meta.id.ns), Symbol(jobs::GroupName(job))});
  return group == nullptr ? nullptr : group->queue;
}

std::string CheckCapability(const Queue* queue, const Resources& least) {
  for (; queue != nullptr; queue = queue->parent) {
    const Limits& capability = queue->info.capability;
    const auto above =
        least.FindFirst([&](const ResourceName& name, Amount amount) { return amount > capability[name]; });
    if (!above) continue;
    return absl::StrCat("its minimum needs ", above->view(), " ", FormatAmount(*above, least[*above]),
                        ", and the capability of queue ", Quote(queue->name().view()), " is ",
                        FormatAmount(*above, capability[*above]));
  }
  return "";
}

// Empty if all exist. One that has a `volumeClaim` is provided before any pod is made.
std::string FindMissingClaim(const Cluster& cluster, const jobs::JobSpec& job, const jobs::TaskSpec& task) {
  for (const jobs::Volume& volume : job.volumes) {
    if (!volume.claim_name.empty() && !volume.claim.view() &&
        cluster.Store<Storage>().FindClaim({Symbol(job.meta.id.ns), Symbol(volume.claim_name)}) == nullptr)
      return volume.claim_name;
  }
  for (const JsonView volume : task.pod.view()["spec"]["volumes"].Items()) {
    std::string name = volume["persistentVolumeClaim"]["claimName"].Text();
    if (!name.empty() &&
        cluster.Store<Storage>().FindClaim({Symbol(job.meta.id.ns), Symbol(name)}) == nullptr &&
        std::ranges::count(job.volumes, name, &jobs::Volume::claim_name) == 0)
      return name;
  }
  return "";
}

}  // namespace

std::string WhyItCannotFit(const Cluster& cluster, const Scheduler& scheduler,
                           const std::vector<std::string>& scheduler_names, const jobs::JobSpec& job,
                           const std::vector<Json>& pods) {
  std::vector<TaskFit> tasks;
  bool all_ours = true;
  const bool minimums_count = job.task_minimums_count();
  for (size_t index = 0; index < pods.size(); ++index) {
    const jobs::TaskSpec& task = job.tasks[index];
    if (task.replicas == 0) continue;
    absl::Status unreadable;
    const k8s::Pod pod = manifests::ReadPod(manifests::Field(pods[index].view(), "", unreadable));
    if (!unreadable.ok()) return "";  // The API server has admitted it, and knows better.
    const bool ours = std::ranges::count(scheduler_names, pod.spec().scheduler_name()) > 0;
    all_ours &= ours;
    PodInfo info{.ns = Symbol(job.meta.id.ns),
                 .shape = Shape::Intern(codec::DecodeShape(pod, /*may_seek_node=*/true)),
                 .resource_claims = codec::DecodeResourceClaims(pod)};
    cluster.Derive(info);
    tasks.push_back({&task, minimums_count ? task.min_available : 0, *info.shape});
    if (const Symbol& unsupported = tasks.back().shape.unsupported; ours && !unsupported.empty())
      return absl::StrCat("task ", task.name, " needs ", unsupported.view(), ", which Basalt cannot check");
    if (const std::string claim = FindMissingClaim(cluster, job, task); !claim.empty())
      return absl::StrCat("task ", task.name, " mounts the claim ", Quote(claim), ", which does not exist");
  }
  if (all_ours) {
    std::string why = codec::DecodeGroup(jobs::NewGroup(job, {}).view()).spec.fault;
    if (!why.empty()) return "its PodGroup's " + why;
    why = CheckCapability(ChargedQueue(cluster, job), LeastRequests(job, tasks));
    if (!why.empty()) return why;
  }
  if (job.redeploy && job.redeploy->skip_fit_check) return "";
  return CheckNodes(cluster, scheduler, job, tasks);
}

}  // namespace basalt
