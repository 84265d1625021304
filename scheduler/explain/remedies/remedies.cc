#include "scheduler/explain/remedies/remedies.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"
#include "scheduler/explain/answers.h"
#include "scheduler/explain/messages.h"
#include "scheduler/explain/outline.h"
#include "scheduler/explain/remedies/changes.h"

namespace basalt::api {
namespace {

using Explanation = v1::Explanation;

constexpr int kMostRounds = 24;
constexpr size_t kMostChanges = 5;

// False if it is there already, and cannot be made again.
bool Merge(Change change, std::vector<Change>& changes) {
  const auto known = std::ranges::find(changes, change.key, &Change::key);
  if (known == changes.end()) {
    changes.push_back(std::move(change));
    return true;
  }
  // Jobs that are ahead in line took what was added, and there may be many more of them.
  known->amount = SaturatingAdd(known->amount, std::max(change.amount, known->amount / 2));
  return change.amount > 0;
}

// Makes the change on a fork, and adds whatever is still in the way, until the job starts. Empty if it never
// does.
std::vector<Change> Complete(const Call& call, SnapshotScheduler& snapshot, const Job& original,
                             Change first) {
  std::vector<Change> changes = {std::move(first)};
  for (int round = 0; round < kMostRounds && changes.size() <= kMostChanges && snapshot.MayTryMore();
       ++round) {
    const std::unique_ptr<SnapshotScheduler> fork = snapshot.Fork();
    for (const Change& change : changes) change.apply(fork->cache(), change.amount);
    Job* job = fork->RunWithControllers().ok() ? fork->cluster().FindJob(original.key) : nullptr;
    if (job == nullptr || !job->group) break;
    if (IsAboutToStart(*job) && (LacksMinimum(original) || job->assigned() > original.assigned()))
      return changes;

    std::vector<Change> next = ProposeChanges(*fork, *job, FindCauses(call, *fork, *job));
    // More of the same makes a simpler remedy than another kind of change.
    std::ranges::stable_partition(next, [&changes](const Change& each) {
      return each.amount > 0 && std::ranges::count(changes, each.key, &Change::key) > 0;
    });
    if (next.empty() || !Merge(std::move(next.front()), changes)) break;
  }
  return {};
}

std::string AsSentence(const std::vector<Change>& changes) {
  std::string text = absl::StrJoin(changes, ", and ", [](std::string* out, const Change& change) {
    *out += change.describe(change.amount);
  });
  text[0] = absl::ascii_toupper(text[0]);
  return text + ".";
}

std::vector<std::string> TriedRemedies(const Call& call, SnapshotScheduler& snapshot, const Job& job,
                                       const Explanation& explanation) {
  std::vector<std::vector<Change>> found;
  for (Change& change : ProposeChanges(snapshot, job, explanation)) {
    if (std::vector<Change> remedy = Complete(call, snapshot, job, std::move(change)); !remedy.empty())
      found.push_back(std::move(remedy));
  }
  std::ranges::stable_sort(found, {}, &std::vector<Change>::size);
  std::vector<std::string> remedies;
  for (auto remedy = found.begin(); remedy != found.end(); ++remedy) {
    const auto is_part = [&remedy](const std::vector<Change>& simpler) {
      return std::ranges::all_of(simpler, [&remedy](const Change& each) {
        return std::ranges::count(*remedy, each.key, &Change::key) > 0;
      });
    };
    if (std::none_of(found.begin(), remedy, is_part)) remedies.push_back(AsSentence(*remedy));
  }
  return remedies;
}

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

std::string RemedyForCause(const Explanation& explanation) {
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
      return absl::StrCat("Correct queue ", queue, ", or use another.");
    case Explanation::QUEUE_NOT_OPEN:
      return absl::StrCat("Open queue ", queue, " with `basalt queue open`, or use another.");
    case Explanation::TOO_FEW_PODS:
      return "Create the missing pods, remove their scheduling gates, or lower the minimum.";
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
  const std::vector<std::string> tried = TriedRemedies(call, snapshot, job, explanation);
  std::ranges::for_each(tried, add);
  if (!tried.empty()) return;

  add(RemedyForCause(explanation));
  if (explanation.limits().empty() && Is(explanation.refusal(), ReasonCode::kResourceQuota))
    add("Raise the namespace's ResourceQuota: what it has left is promised to jobs that were admitted "
        "earlier.");
  for (const Explanation::Misfit& fit_error : explanation.misfits()) add(RemedyFor(fit_error));
  if (explanation.remedies().empty() && explanation.cause() != Explanation::POD_GROUP_FAULT &&
      explanation.cause() != Explanation::CAUSE_UNSPECIFIED) {
    add(snapshot.MayTryMore()
            ? "No change to quotas, nodes or priority that was tried lets it start. Relax what its pods ask "
              "for."
            : "No change was found in time that lets it start. Try one with `basalt what-if`.");
  }
}

}  // namespace basalt::api
