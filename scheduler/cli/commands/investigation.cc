#include "scheduler/cli/commands/investigation.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/target.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/controllers/job/api/disruptions.h"
#include "scheduler/explain/messages.h"
#include "scheduler/model/disruption.h"

namespace basalt::commands {
namespace {

using Explanation = v1::Explanation;

// A queue cannot be opened below one that is closed, and opens with it.
std::string RemedyForQueue(const Connection& cluster, std::string name) {
  std::set<std::string> seen;  // Parents may form a cycle.
  std::string closed;
  while (!name.empty() && seen.insert(name).second) {
    const absl::StatusOr<Json> queue = cluster.Get(kube::kQueues, {"", name});
    if (absl::IsNotFound(queue.status()) && closed.empty())
      return absl::StrCat("Create queue ", Quote(name), ", or use one that `basalt queue list` shows.");
    if (!queue.ok() || queue->view()["status"]["state"].Text() == "Open") break;
    closed = std::exchange(name, queue->view()["spec"]["parent"].Text());
  }
  if (closed.empty()) return "Create or open that queue, or use one that `basalt queue list` shows as Open.";
  return absl::StrCat("Open queue ", Quote(closed), " with `basalt queue open`.");
}

// These two return true if the scheduler could add nothing.

bool ReadJob(const Connection& cluster, JsonView job, Explanation& explanation) {
  const JsonView state = job["status"]["state"];
  const std::string phase = state["phase"].Text();
  const std::string reason = state["reason"].Text();
  const std::string message = state["message"].Text();
  explanation.set_summary(message);
  if (phase.empty()) {
    explanation.set_summary("No controller has taken the Job on yet.");
    explanation.add_remedies("If this lasts, check that Basalt runs with its job controller.");
    return true;
  }
  for (const JsonView each : job["status"]["unreachablePods"].Items()) {
    const std::string node = each["node"].Text();
    explanation.add_remedies(
        absl::StrCat(DescribeUnreachable(each["pod"].Text(), node), " ", RemedyForUnreachable(node)));
  }
  if (phase == "Pending" || phase == "Running") {
    if (phase == "Running")
      explanation.set_state(message.empty() ? Explanation::PLACED : Explanation::PARTLY_PLACED);
    if (reason == "QueueNotOpen") {
      explanation.set_cause(Explanation::QUEUE_NOT_OPEN);
      explanation.add_remedies(RemedyForQueue(cluster, job["spec"]["queue"].Text()));
    }
    if (reason == "FailedCreate")
      explanation.add_remedies(
          "Remove the cause that the API server names above, for example by raising a ResourceQuota or "
          "creating a PriorityClass. Basalt keeps trying.");
    if (reason == "NodeUnreachable") {
      explanation.set_state(Explanation::WAITING);
      explanation.set_summary("The Job waits for pods that cannot stop.");
    }
    return IsBeyondScheduler(reason);
  }
  // The remedies say the rest.
  const std::string why = reason == "NodeUnreachable" ? "it waits for pods that cannot stop" : message;
  explanation.set_summary(absl::StrCat("The Job is ", phase, why.empty() ? "" : ": ", why, "."));
  if (phase.starts_with("Abort")) {
    explanation.set_state(Explanation::SUSPENDED);
    explanation.add_remedies("Resume it with `basalt job resume`.");
  } else if (phase != "Restarting") {
    explanation.set_state(Explanation::FINISHED);
  }
  return true;
}

bool ReadPod(JsonView pod, Explanation& explanation) {
  const std::string phase = pod["status"]["phase"].Text();
  const std::string node = pod["spec"]["nodeName"].Text();
  if (!node.empty()) {
    explanation.set_state(phase == "Succeeded" || phase == "Failed" ? Explanation::FINISHED
                                                                    : Explanation::PLACED);
    explanation.set_summary(absl::StrCat("The pod is on node ", node, ", and its phase is ", phase, "."));
    return true;
  }
  if (const std::vector<JsonView> gates = pod["spec"]["schedulingGates"].Items(); !gates.empty()) {
    explanation.set_summary(
        absl::StrCat("The pod has the scheduling gate ", Quote(gates[0]["name"].Text()), "."));
    explanation.add_remedies("Have whatever set the gate remove it.");
    return true;
  }
  const std::string message = FindCondition(pod, "PodScheduled", "False")["message"].Text();
  explanation.set_summary(message.empty()
                              ? absl::StrCat("Its scheduler, ", Quote(pod["spec"]["schedulerName"].Text()),
                                             ", has said nothing of it yet.")
                              : message);
  return false;
}

void ReadGroup(JsonView group, Explanation& explanation) {
  explanation.set_queue(group["spec"]["queue"].Text());
  explanation.set_min_member(group["spec"]["minMember"].Int32().value_or(0));
  if (const JsonView condition = FindCondition(group, "Unschedulable", "True"))
    explanation.set_summary(condition["message"].Text());
}

Explanation FindState(const SchedulerClient& scheduler, const Connection& cluster, JsonView object,
                      bool with_pods) {
  const std::string ns = object["metadata"]["namespace"].Text();
  Explanation own;
  own.mutable_job()->set_namespace_(ns);
  own.mutable_job()->set_pod_group(GroupOf(object));
  *own.mutable_time() = api::ToMessage(absl::Now());
  own.set_state(Explanation::WAITING);
  const std::string kind = object["kind"].Text();
  if ((kind == "Job" && ReadJob(cluster, object, own)) || (kind == "Pod" && ReadPod(object, own))) return own;

  v1::ExplainRequest request;
  request.set_namespace_(ns);
  request.set_pod_group(own.job().pod_group());
  request.set_with_pods(with_pods);
  absl::StatusOr<Explanation> full = scheduler.Ask(request);
  if (full.ok()) return *std::move(full);

  own.set_status_only(std::string(full.status().message()));
  if (const auto group = cluster.Get(kube::kPodGroups, {ns, request.pod_group()}); group.ok())
    ReadGroup(group->view(), own);
  if (kind == "PodGroup" && own.summary().empty()) {
    const std::string phase = object["status"]["phase"].Text();
    if (phase == "Running") own.set_state(Explanation::PLACED);
    if (phase == "Completed") own.set_state(Explanation::FINISHED);
  }
  return own;
}

// A Job's status outlasts the events, which the API server drops after an hour.
void AddEvictions(const Connection& cluster, JsonView object, Explanation& explanation) {
  for (const jobs::Disruption& each : jobs::DecodeDisruptions(object["status"]["disruptions"])) {
    if (each.reason != jobs::kEvictedReason) continue;
    v1::Eviction& eviction = *explanation.add_evictions();
    *eviction.mutable_job() = explanation.job();
    *eviction.mutable_time() = api::ToMessage(each.time);
    eviction.set_pods(each.pods);
    *eviction.mutable_lost_work() = api::ToMessage(each.lost_work * each.pods);
    eviction.set_message(jobs::WithoutUids(each.message));
  }
  if (object["kind"].Text() == "Job") return;
  kube::Request list = kube::List(kube::kEvents, explanation.job().namespace_());
  kube::AddQuery(list, "fieldSelector",
                 absl::StrCat(kEvictionEvents, ",involvedObject.name=", explanation.job().pod_group()));
  cluster
      .ForEach(list,
               [&explanation](JsonView event) {
                 if (std::optional<v1::Eviction> eviction = DecodeEviction(event))
                   *explanation.add_evictions() = *std::move(eviction);
               })
      .IgnoreError();
}

}  // namespace

Explanation Investigate(const SchedulerClient& scheduler, const Connection& cluster, JsonView object,
                        bool with_pods) {
  Explanation explanation = FindState(scheduler, cluster, object, with_pods);
  AddEvictions(cluster, object, explanation);
  return explanation;
}

std::optional<v1::Eviction> DecodeEviction(JsonView event) {
  const JsonView annotations = event["metadata"]["annotations"];
  const absl::StatusOr<absl::Time> time = ParseTime(event["lastTimestamp"].Text());
  if (!time.ok()) return std::nullopt;
  v1::Eviction eviction;
  eviction.mutable_job()->set_namespace_(event["metadata"]["namespace"].Text());
  eviction.mutable_job()->set_pod_group(event["involvedObject"]["name"].Text());
  *eviction.mutable_time() = api::ToMessage(*time);
  eviction.set_message(jobs::WithoutUids(event["message"].Text()));
  if (int32_t pods = 0; absl::SimpleAtoi(annotations[codec::kEvictedPods].Text(), &pods))
    eviction.set_pods(pods);
  if (const auto lost = ParseDuration(annotations[codec::kLostWork].Text()); lost.ok())
    *eviction.mutable_lost_work() = api::ToMessage(*lost);
  return eviction;
}

}  // namespace basalt::commands
