#include "scheduler/explain/status/status.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/explain/status/reasons.h"
#include "scheduler/model/names.h"

namespace basalt {
namespace {

bool WasRefusedBind(const Task& task) {
  return task.retry && task.retry->refusals > 0 &&
         (task.state == TaskState::kBinding || task.state == TaskState::kWaiting);
}

// The first by name, or null.
const Task* FindRefusedBind(const Job& job) {
  const Task* first = nullptr;
  for (const Task* task : job.tasks) {
    if (WasRefusedBind(*task) && (first == nullptr || task->pod.name < first->pod.name)) first = task;
  }
  return first;
}

// A false condition is only written over a true one.
void SetCondition(GroupStatus& status, GroupCondition wanted, absl::Time now) {
  auto stored = std::ranges::find(status.conditions, wanted.type, &GroupCondition::type);
  if (stored == status.conditions.end()) {
    if (!wanted.status) return;
    stored = status.conditions.emplace(stored);
  } else if (stored->status == wanted.status &&
             (!wanted.status || (stored->reason == wanted.reason && stored->message == wanted.message))) {
    return;
  }
  wanted.transition_time = WholeSeconds(now);
  wanted.transition_id = absl::StrCat(absl::ToUnixNanos(now));
  *stored = std::move(wanted);
}

int32_t Terminating(const Job& job) {
  return job.count(TaskState::kPendingEviction) + job.count(TaskState::kReleasing) +
         job.count(TaskState::kStuckTerminating);
}

// How many members the gang lacks for a reason that users should hear of.
int32_t Unschedulable(const Job& job) {
  if (job.finished() || job.pending.cause == PendingReason::Cause::kNoGroup) return 0;
  if (job.tasks.empty()) return job.admitted ? 0 : std::max(1, job.min_member());
  int32_t missing = job.MissingWithoutPipelined();
  if (FindRefusedBind(job) != nullptr) {
    missing =
        std::max(missing, job.min_member() - job.count(TaskState::kBound) - job.count(TaskState::kSucceeded));
  }
  const bool only_terminating =
      job.count(TaskState::kWaiting) + job.count(TaskState::kPipelined) == 0 && missing <= Terminating(job);
  return only_terminating ? 0 : missing;
}

GroupPhase PhaseOf(const Job& job, const GroupStatus& counts, bool unschedulable) {
  if (counts.running > 0 && unschedulable) return GroupPhase::kUnknown;
  if (job.finished() && Terminating(job) == 0) return GroupPhase::kCompleted;
  const int32_t scheduled =
      job.count(TaskState::kBound) + Terminating(job) + counts.succeeded + counts.failed;
  const bool has_nodes = job.count(TaskState::kBound) + Terminating(job) > 0;
  if (has_nodes && scheduled >= job.min_member()) return GroupPhase::kRunning;
  return job.admitted ? GroupPhase::kInqueue : GroupPhase::kPending;
}

// Autoscalers add nodes for pods that are `Unschedulable`, so a pod that no node would help has another
// reason. They know no gangs, and need to see every member of one to count the nodes that it lacks.
const char* ReasonOf(const PendingReason& reason) {
  using Cause = PendingReason::Cause;
  const bool victims_soon = reason.preemption.until != kNever && !reason.preemption.protections.empty();
  switch (reason.cause) {
    case Cause::kNoNodeFits:
      if (!reason.fit_error.shape->unsupported.empty()) return "Unsupported";
      if (victims_soon) return "EvictionDeferred";
      return reason.fit_error.over_quota ? "WaitingForQuota" : "Unschedulable";
    case Cause::kNotAdmitted:
    case Cause::kQueueLimit:
      return reason.limit.nodes_help ? "Unschedulable" : "WaitingForQuota";
    case Cause::kNoQueue:
    case Cause::kQueueFault:
    case Cause::kQueueNotOpen:
      return "WaitingForQueue";
    case Cause::kGated:
      if (reason.limit.code == ReasonCode::kTopology) return "Unsupported";
      return reason.limit.code == ReasonCode::kFifo ? "WaitingForQueue" : "WaitingForQuota";
    case Cause::kNoGroup:
    case Cause::kTooFewPods:
      return "WaitingForGang";
    case Cause::kGroupFault:
    case Cause::kNoAction:
      return "Unsupported";
    case Cause::kAwaitingPlugin:
    case Cause::kBackingOff:
      return "SchedulerError";
    case Cause::kPreBind:
      return "Schedulable";
    case Cause::kNone:
    case Cause::kPipelined:
      break;
  }
  return "Unschedulable";
}

// Whether the job still waits for its queue's quota.
bool WaitsForQueue(const PendingReason& reason) {
  using Cause = PendingReason::Cause;
  if (reason.cause == Cause::kNoNodeFits) return reason.fit_error.over_quota;
  if (reason.cause == Cause::kNotAdmitted || reason.cause == Cause::kQueueLimit)
    return !reason.limit.nodes_help;
  return reason.cause == Cause::kNoQueue || reason.cause == Cause::kQueueFault ||
         reason.cause == Cause::kQueueNotOpen || reason.cause == Cause::kGated ||
         reason.cause == Cause::kNoGroup || reason.cause == Cause::kTooFewPods;
}

bool IsWithin(const Cluster& cluster, const Queue& queue, const Queue& ancestor) {
  static const Symbol kRoot(kRootQueue);
  if (ancestor.name() == kRoot) return true;
  // The parents may form a cycle.
  const Queue* step = &queue;
  for (size_t depth = 0; step != nullptr && depth < cluster.queues().size(); ++depth) {
    if (step == &ancestor) return true;
    step = cluster.FindQueue(step->info.parent);
  }
  return false;
}

}  // namespace

GroupStatus WantedGroupStatus(const Job& job, absl::Time now) {
  GroupStatus status{.succeeded = job.count(TaskState::kSucceeded),
                     .failed = job.count(TaskState::kFailed),
                     .conditions = job.group->status.conditions};
  status.running = static_cast<int32_t>(std::ranges::count_if(job.tasks, [](const Task* task) {
    return (task->state == TaskState::kBound || task->state == TaskState::kPendingEviction) &&
           task->pod.phase == PodPhase::kRunning;
  }));
  const int32_t missing = Unschedulable(job);
  status.phase = PhaseOf(job, status, missing > 0);

  const int32_t confirmed = job.count(TaskState::kBound) + status.succeeded;
  if (missing > 0) {
    const std::string why = SummariseWait(job);
    if (why.empty()) return status;  // The next session will say.
    SetCondition(status,
                 {"Unschedulable", true, "NotEnoughResources",
                  absl::StrCat(missing, "/", std::max<size_t>(missing, job.tasks.size()),
                               " tasks in gang unschedulable: ", why)},
                 now);
    SetCondition(status, {"Scheduled", false}, now);
  } else if (confirmed >= std::max(1, job.min_member())) {
    SetCondition(status, {"Unschedulable", false}, now);
    SetCondition(status, {"Scheduled", true, "tasks in gang are ready to be scheduled"}, now);
  } else if (job.count(TaskState::kBinding) == 0) {
    SetCondition(status, {"Unschedulable", false}, now);
  }
  return status;
}

std::optional<PodWaitStatus> WantedPodStatus(const Task& task) {
  static const Symbol kUnschedulable("Unschedulable");
  static const Symbol kSchedulable("Schedulable");
  static const Symbol kSchedulerError("SchedulerError");

  // Not `Unschedulable`, for which an autoscaler would add a node.
  if (task.state == TaskState::kPipelined && task.job->pending.cause == PendingReason::Cause::kPreBind) {
    return PodWaitStatus{kSchedulable, Symbol(Explain(*task.job)), task.node->name()};
  }
  if (task.state == TaskState::kPipelined) {
    const std::string message =
        absl::StrCat("Pod ", task.pod.ns.view(), "/", task.pod.name, " can possibly be assigned to ",
                     task.node->name().view(), ", once resource is released and minAvailable is satisfied");
    return PodWaitStatus{kUnschedulable, Symbol(message), task.node->name()};
  }
  if (task.job == nullptr) return std::nullopt;
  const bool backing_off = task.job->pending.cause == PendingReason::Cause::kBackingOff;
  if (WasRefusedBind(task) && (task.state == TaskState::kBinding || backing_off)) {
    return PodWaitStatus{kSchedulerError, Symbol(ExplainRefusedBind(*task.retry))};
  }
  if (task.state != TaskState::kWaiting) return std::nullopt;

  const std::string why = Explain(*task.job);
  if (why.empty()) return std::nullopt;
  if (task.within_capability != true && AsksAgainstCapability(*task.job)) {
    if (!task.within_capability.has_value()) return std::nullopt;
    return PodWaitStatus{Symbol(task.pod.queue_gated ? kSchedulingGated : "WaitingForQuota"),
                         Symbol(why + " The pods ahead of it would fill its queue's capability.")};
  }
  const bool stays_gated = task.pod.queue_gated && WaitsForQueue(task.job->pending);
  return PodWaitStatus{Symbol(stays_gated ? kSchedulingGated : ReasonOf(task.job->pending)), Symbol(why)};
}

bool AsksAgainstCapability(const Job& job) {
  const Queue* capped = job.queue;
  while (capped != nullptr && capped->info.capability.entries().empty()) capped = capped->parent;
  return capped != nullptr && job.pending.cause != PendingReason::Cause::kNone &&
         absl::string_view(ReasonOf(job.pending)) == "Unschedulable";
}

std::string DescribeWait(const Job& job) {
  const bool any_pod_waits =
      job.count(TaskState::kWaiting) + job.count(TaskState::kPipelined) + job.count(TaskState::kGated) > 0;
  const bool job_waits = !job.finished() && job.count(TaskState::kPendingEviction) == 0 &&
                         (!job.admitted || (job.Missing() > 0 && !job.tasks.empty()));
  std::string text = any_pod_waits || job_waits ? Explain(job) : "";
  if (const Task* refused = FindRefusedBind(job)) {
    absl::StrAppend(&text, text.empty() ? "" : " ", "Pod ", refused->pod.name, " ",
                    ExplainRefusedBind(*refused->retry), ".");
  }
  return text;
}

std::string SummariseWait(const Job& job) {
  const std::string why = DescribeWait(job);
  const std::string needs = why.empty() ? "" : ExplainNeeds(job);
  return absl::StrCat(why, needs.empty() ? "" : " ", needs);
}

Resources QueueAllocated(const Cluster& cluster, const Queue& queue) {
  Resources allocated;
  for (const auto& [name, other] : cluster.queues()) {
    // One that is linked to its parent is counted there already.
    const bool counted = other->parent != nullptr && other.get() != &queue;
    if (!counted && IsWithin(cluster, *other, queue)) allocated += other->usage.used.total();
  }
  return allocated;
}

}  // namespace basalt
