#include "scheduler/explain/remedies/remedies.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"
#include "scheduler/explain/messages.h"
#include "scheduler/explain/remedies/changes.h"
#include "scheduler/explain/remedies/trials.h"

namespace basalt::api {
namespace {

using Explanation = v1::Explanation;

// The rest is for what cannot be tried, since it is up to a person or a program.
std::string RemedyFor(const Explanation::Misfit& fit_error) {
  if (!fit_error.fault().empty())
    return absl::StrCat("Mend pod ", fit_error.pods(0), ": ", fit_error.fault(), ".");
  if (RulesOut(fit_error, ReasonCode::kPluginLimit))
    return absl::StrCat("Wait for the plugin ", Quote(fit_error.ruled_out(0).source().plugin()),
                        ", or raise its limit. A node would not help.");
  if (RulesOut(fit_error, ReasonCode::kQueueLimit))
    return "Raise the queue's limit that is named above, or wait until its jobs give up that much.";
  if (RulesOut(fit_error, ReasonCode::kDevices))
    return "Free or add devices that suit the pod, or change what it asks for.";
  return "";
}

std::string RemedyForQueueFault(const Queue& queue) {
  constexpr size_t kMostNamed = 10;
  if (queue.children.empty())
    return absl::StrCat("Correct queue ", Quote(queue.name().view()), ", or use another.");
  const auto format = [](std::string* out, const Queue* child) { *out += Quote(child->name().view()); };
  return absl::StrCat("Use a queue below it: ",
                      absl::StrJoin(absl::MakeConstSpan(queue.children).subspan(0, kMostNamed), ", ", format),
                      ".");
}

std::string RemedyForCause(const Job& job, const Explanation& explanation) {
  const std::string queue = Quote(explanation.queue());
  switch (explanation.cause()) {
    case Explanation::NO_POD_GROUP:
      return absl::StrCat("Create PodGroup ", Quote(explanation.job().pod_group()), ".");
    case Explanation::POD_GROUP_FAULT:
      return explanation.refusal().plugin().empty() ? "Correct the PodGroup."
                                                    : "";  // A plugin's reason has its own.
    case Explanation::NO_QUEUE:
      return absl::StrCat("Create queue ", queue, ", or use one that `basalt queue list` shows.");
    case Explanation::QUEUE_FAULT:
      return RemedyForQueueFault(*job.queue);
    case Explanation::QUEUE_NOT_OPEN:
      return absl::StrCat("Open queue ", queue, " with `basalt queue open`, or use another.");
    case Explanation::TOO_FEW_PODS:
      return "Create the missing pods, remove their scheduling gates, or lower the minimum. If the API "
             "server refuses them, as for a ResourceQuota, their owner's events say so.";
    case Explanation::IN_LINE:
      return "Wait for the jobs ahead of it to start.";
    case Explanation::AWAITING_PLUGIN:
      return "Have the remote plugin answer.";
    case Explanation::ROOM_HELD:
      return "Wait: it starts when the pods in its way have gone.";
    case Explanation::AWAITING_VOLUMES:
      return "Wait for its claims to be bound; their events say how that goes.";
    case Explanation::PLUGIN:
      if (Is(explanation.refusal(), ReasonCode::kTopology))
        return "Describe the network with HyperNodes or node labels, name a tier that exists, or make the "
               "mode soft.";
      return absl::StrCat("Meet the condition of plugin ", Quote(explanation.refusal().plugin()),
                          ", or wait until it is met.");
    case Explanation::NO_ACTION:
      return "Add the action to the scheduler's conf.";
    default:
      return "";
  }
}

}  // namespace

void AddRemedies(const Call& call, SnapshotScheduler& snapshot, const Job& job, Explanation& explanation) {
  const auto add = [&explanation](const std::string& remedy) {
    if (!remedy.empty() && std::ranges::count(explanation.remedies(), remedy) == 0)
      explanation.add_remedies(remedy);
  };
  if (explanation.has_next_try()) {
    const absl::Time next = FromMessage(explanation.next_try());
    const bool protection_ends = !explanation.protections().empty() && explanation.protections(0).has_until();
    add(absl::StrCat("Wait ", absl::FormatDuration(std::max(next - FromMessage(explanation.time()), {})),
                     ", until ", basalt::FormatTime(next), ", when ",
                     protection_ends ? "pods in its way are no longer " + explanation.protections(0).reason()
                                     : "it is tried again",
                     "."));
  }
  const std::vector<std::string> tried = TryRemedies(call, snapshot, job, explanation);
  std::ranges::for_each(tried, add);
  if (!tried.empty()) return;

  add(RemedyForCause(job, explanation));
  if (explanation.limits().empty() && Is(explanation.refusal(), ReasonCode::kResourceQuota))
    add("Raise the namespace's ResourceQuota: what it has left is promised to jobs that were admitted "
        "earlier.");
  for (const Explanation::Misfit& fit_error : explanation.misfits()) add(RemedyFor(fit_error));
  if (explanation.remedies().empty() && explanation.cause() != Explanation::POD_GROUP_FAULT &&
      explanation.cause() != Explanation::CAUSE_UNSPECIFIED) {
    add(snapshot.MayTryMore()
            ? "No change that can be tried lets it start. Wait for other jobs to end, add nodes or devices "
              "that suit it, or relax what its pods ask for."
            : "No change was found in time that lets it start. Try one with `basalt what-if`.");
  }
}

}  // namespace basalt::api
