#include "scheduler/explain/status/reasons.h"

#include <algorithm>
#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"
#include "scheduler/model/quantity.h"
#include "scheduler/model/queue.h"

namespace basalt {
namespace {

// Rounded up, so that whatever ends then has ended by the time shown.
std::string FormatEnd(absl::Time time) {
  return basalt::FormatTime(time + absl::Seconds(1) - absl::Nanoseconds(1));
}

std::string ExplainFitError(const FitError& fit_error) {
  if (!fit_error.shape->unsupported.empty()) {
    return absl::StrCat("Pod ", fit_error.pod, " needs ", fit_error.shape->unsupported.view(),
                        ", which Basalt cannot check.");
  }
  if (!fit_error.fault.empty())
    return absl::StrCat("Pod ", fit_error.pod, " cannot start: ", fit_error.fault, ".");
  int nodes = 0;
  for (const auto& [refusal, count] : fit_error.nodes) nodes += count;
  if (nodes == 0) return "The cluster has no nodes.";
  const auto format = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.second, " ", entry.first.str());
  };
  return absl::StrCat("0/", nodes, " nodes are available for pod ", fit_error.pod, ": ",
                      absl::StrJoin(CountsByReason(fit_error), ", ", format), ".",
                      fit_error.over_quota ? " Its queue is at its limit on all nodes that it may use." : "",
                      fit_error.shortage.empty() ? "" : " ", fit_error.shortage);
}

std::string ExplainPreemption(const PreemptionFailure& failure) {
  if (failure.text == nullptr) return "";
  std::string text = absl::StrCat(" Eviction: ", failure.text);
  for (const auto& [veto, pods] : failure.protections) {
    absl::StrAppend(&text, "; ", pods, pods == 1 ? " pod is " : " pods are ", veto.reason);
  }
  if (failure.until != kNever) absl::StrAppend(&text, "; the next try is at ", FormatEnd(failure.until));
  return text + ".";
}

std::string ExplainTooFewPods(const Job& job) {
  if (job.sub_groups && job.Missing() == 0) return "The pod's sub-group does not have all of its pods yet.";
  std::string text = absl::StrCat("The gang does not have the pods for its minimum of ", job.min_member());
  const auto format = [](std::string* out, const Job::Role& role) {
    absl::StrAppend(out, role.minimum, " ", Quote(role.name.view()));
  };
  if (!job.roles.empty()) absl::StrAppend(&text, " (", absl::StrJoin(job.roles, ", ", format), ")");
  for (const SubGroupPolicy& policy : job.spec().sub_group_policies) {
    if (policy.size > 1 || policy.min_sub_groups > 0) {
      absl::StrAppend(&text, ", with ",
                      policy.min_sub_groups > 0 ? absl::StrCat(policy.min_sub_groups, " ") : "whole ",
                      "sub-groups of ", policy.size, " for ", Quote(policy.name.view()));
    }
  }
  if (job.count(TaskState::kGated) > 0) absl::StrAppend(&text, ": some are held back by scheduling gates");
  return text + ".";
}

std::string ExplainReservation(const Job& job) {
  const Reservation& reservation = job.persisted.reservation;
  if (reservation.drains())
    return "The job has waited too long, so nodes are reserved for it until the pods on them end.";
  if (job.persisted.move.restart_until != kNever && reservation.kind == Reservation::Kind::kReplacement) {
    return absl::StrCat("The job is restarting, and keeps its nodes until ",
                        FormatEnd(job.persisted.move.restart_until), " while it waits for the rest.");
  }
  if (reservation.notices.empty()) return "Resources are reserved for the job while other pods release them.";
  const EvictionNotice& last = *std::ranges::max_element(reservation.notices, {}, &EvictionNotice::deadline);
  const size_t others = reservation.notices.size() - 1;
  // This goes on the job's own objects, whose readers may have no rights in other namespaces.
  return absl::StrCat(
      "Resources are reserved for the job while ", last.job.ns == job.key.ns ? last.job.str() : "another job",
      others == 0 ? " saves its state" : absl::StrCat(" and ", others, " more save their state"), ", until ",
      FormatEnd(last.deadline), " at the latest.");
}

std::string FormatRequirement(const Requirement& requirement) {
  using Operator = Requirement::Operator;
  std::string key = requirement.key.str();
  const std::string values = absl::StrJoin(requirement.values, ",", absl::StreamFormatter());
  switch (requirement.op) {
    case Operator::kIn:
      return requirement.values.size() == 1 ? key + "=" + values : absl::StrCat(key, " in (", values, ")");
    case Operator::kNotIn:
      return absl::StrCat(key, " notin (", values, ")");
    case Operator::kDoesNotExist:
      return "!" + key;
    case Operator::kGt:
      return key + ">" + values;
    case Operator::kLt:
      return key + "<" + values;
    case Operator::kExists:
      break;
  }
  return key;
}

std::string FormatSelectors(std::initializer_list<const Selector*> selectors) {
  std::vector<std::string> parts;
  for (const Selector* selector : selectors)
    std::ranges::transform(selector->requirements, std::back_inserter(parts), FormatRequirement);
  return absl::StrJoin(parts, ", ");
}

std::string NeedsOfQueue(const Job& job, const ResourceName& resource) {
  if (job.pending.limit.code == ReasonCode::kResourceQuota) return "";
  const Resources needs = NextNeeds(job);
  const std::vector<ResourceName>& all_short = job.pending.limit.all_short;
  const std::vector<ResourceName> resources = all_short.empty() ? std::vector{resource} : all_short;
  std::string text =
      "The job needs " + absl::StrJoin(resources, " and ", [&](std::string* out, const ResourceName& each) {
        absl::StrAppend(out, FormatAmount(each, needs[each]), " ", each.view());
      });
  if (job.pending.limit.nodes_help) return text + ", and the cluster has too little left.";
  for (const Queue* queue = job.queue; queue != nullptr; queue = queue->parent) {
    std::vector<std::string> limits;
    for (const ResourceName& each : resources) {
      if (const Amount most = queue->info.capability[each]; most != kUnlimited)
        limits.push_back(FormatAmount(each, most) +
                         (all_short.empty() ? "" : absl::StrCat(" ", each.view())));
    }
    if (limits.empty()) continue;
    absl::StrAppend(&text, "; the capability of queue ", Quote(queue->name().view()), " is ",
                    absl::StrJoin(limits, " and "));
  }
  return text + ".";
}

std::string NeedsOfNode(const Job& job, const FitError& fit_error) {
  Resources own;
  bool selects = false;
  for (const auto& [refusal, nodes] : CountsByReason(fit_error)) {
    if (refusal.resource) own.Set(*refusal.resource, fit_error.shape->requests[*refusal.resource]);
    selects |= refusal.code == ReasonCode::kNodeSelector;
  }
  std::vector<std::string> sentences;
  if (!own.empty()) {
    const Resources all = NextNeeds(job);
    Resources gang;
    own.ForEach([&](const ResourceName& resource, Amount /*amount*/) { gang.Set(resource, all[resource]); });
    const bool alone = job.Missing() <= 1;
    sentences.push_back(absl::StrCat("The pod needs ", FormatResources(own),
                                     alone ? "" : "; the gang needs " + FormatResources(gang), "."));
  }
  if (selects) sentences.push_back("The pod needs a node with " + FormatNodeRules(*fit_error.shape) + ".");
  return absl::StrJoin(sentences, " ");
}

}  // namespace

std::vector<std::pair<Refusal, int>> CountsByReason(const FitError& fit_error) {
  std::vector<std::pair<Refusal, int>> counts = fit_error.insufficient;
  std::map<std::string, std::pair<Refusal, int>> others;
  for (const auto& [refusal, nodes] : fit_error.nodes) {
    if (counts.empty() || !IsOfNodeResources(refusal))
      others.try_emplace(refusal.str(), refusal, 0).first->second.second += nodes;
  }
  for (auto& [text, count] : others) counts.push_back(std::move(count));
  return counts;
}

std::string Explain(const Job& job) {
  using Cause = PendingReason::Cause;
  const PendingReason& reason = job.pending;
  if (reason.cause == Cause::kNone) return "";
  if (!job.group) return absl::StrCat("PodGroup ", Quote(job.key.name.view()), " does not exist.");

  const std::string queue = absl::StrCat("Queue ", Quote(job.queue->name().view()));
  const std::string cause = reason.fault.empty() ? "" : " " + reason.fault;
  const std::string note = reason.note.empty() ? "" : " " + reason.note;
  switch (reason.cause) {
    case Cause::kNone:
    case Cause::kNoGroup:
      return "";
    case Cause::kGroupFault:
      return absl::StrCat(job.spec().fault.empty() ? job.pending.fault : job.spec().fault, ".");
    case Cause::kNoQueue:
      return absl::StrCat(queue, " does not exist.");
    case Cause::kQueueFault:
      return absl::StrCat(queue, " is faulty: ", reason.fault, ".");
    case Cause::kQueueNotOpen:
      return absl::StrCat(queue, " is not open.");
    case Cause::kTooFewPods:
      return ExplainTooFewPods(job);
    case Cause::kGated:
      return absl::StrCat(reason.limit.str(), ".");
    case Cause::kAwaitingPlugin:
      // An answer takes milliseconds, which is not worth a write to every pod.
      return reason.fault.empty() ? "" : absl::StrCat("The job waits for ", reason.fault, ".");
    case Cause::kNotAdmitted:
      return absl::StrCat(queue, " does not admit the job yet: ", reason.limit.str(), ".", cause);
    case Cause::kQueueLimit:
      return absl::StrCat(queue, " is full: ", reason.limit.str(), ".", cause,
                          ExplainPreemption(reason.preemption), note);
    case Cause::kNoNodeFits:
      return ExplainFitError(reason.fit_error) + ExplainPreemption(reason.preemption) + note;
    case Cause::kPipelined:
      return ExplainReservation(job) + ExplainPreemption(reason.preemption);
    case Cause::kPreBind:
      return absl::StrCat("Resources are reserved for the job while ", reason.limit.str(), ".");
    case Cause::kBackingOff:
      return absl::StrCat(job.pre_bind_failure != nullptr ? absl::StrCat(job.pre_bind_failure, " in time")
                                                          : "The API server kept refusing a bind",
                          "; the next try is at ", FormatEnd(reason.until), ".");
    case Cause::kNoAction:
      return "The scheduler's conf has no action that places such pods: those with requests need allocate, "
             "and those without need backfill.";
  }
  return "";
}

std::string ExplainNeeds(const Job& job) {
  using Cause = PendingReason::Cause;
  const PendingReason& reason = job.pending;
  if (!job.group) return "";
  if (reason.cause == Cause::kNoNodeFits) return NeedsOfNode(job, reason.fit_error);
  const bool limited = reason.cause == Cause::kNotAdmitted || reason.cause == Cause::kQueueLimit;
  return limited && reason.limit.resource ? NeedsOfQueue(job, *reason.limit.resource) : "";
}

Resources NextNeeds(const Job& job) {
  const bool for_all_pods = !job.admitted || job.pending.limit.for_later_pods;
  if (for_all_pods && job.group && job.spec().min_resources) return *job.spec().min_resources;
  const int32_t pods = std::max(1, job.Missing());
  if (job.count(TaskState::kWaiting) <= pods) return job.waiting.total();
  std::vector<Task*> waiting = job.tasks;
  std::erase_if(waiting, [](const Task* task) { return task->state != TaskState::kWaiting; });
  std::ranges::nth_element(waiting, waiting.begin() + pods, {},
                           [](const Task* task) { return std::tie(task->ordinal, task->pod.name); });
  Resources needs;
  for (int32_t i = 0; i < pods; ++i) needs += waiting[i]->requests();
  return needs;
}

std::string FormatNodeRules(const Shape& shape) {
  constexpr size_t kLongest = 200;
  std::string text = FormatSelectors({&shape.node_selector});
  if (shape.required_nodes) {
    const auto format = [](std::string* out, const NodeTerm& term) {
      absl::StrAppend(out, "(", FormatSelectors({&term.labels, &term.fields}), ")");
    };
    absl::StrAppend(&text, text.empty() ? "" : " and ", absl::StrJoin(*shape.required_nodes, " or ", format));
  }
  text = absl::CHexEscape(text);  // A cut within a character could never be stored as it is.
  return absl::StrCat(text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

std::string ExplainRefusedBind(const RetryState& retry) {
  return absl::StrCat("failed to bind to node ", retry.bind_node.view(), ": ", retry.bind_error);
}

absl::Time NextTry(const PendingReason& reason) {
  if (reason.cause == PendingReason::Cause::kBackingOff) return reason.until;
  absl::Time next = std::min(reason.preemption.until, reason.limit.lifted_by.at);
  for (const auto& [refusal, nodes] : reason.fit_error.nodes) next = std::min(next, refusal.lifted_by.at);
  return next;
}

}  // namespace basalt
