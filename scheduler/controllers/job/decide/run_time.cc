#include "scheduler/controllers/job/decide/run_time.h"

#include "absl/strings/str_cat.h"
#include "scheduler/model/run_time.h"

namespace basalt::jobs {

void WarnOfRunTimeSettings(const JobSpec& job, Changes& changes) {
  for (const absl::string_view key : {kMaxRunTimeKey, kRunTimeEstimateKey}) {
    const auto setting = job.meta.annotations.find(std::string(key));
    if (setting == job.meta.annotations.end()) continue;
    if (const absl::Status status = ParseRunTime(setting->second).status(); !status.ok())
      changes.persistent_events.emplace_back(
          "InvalidSetting", absl::StrCat(key, ": ", status.message(), "; it is ignored"), true);
  }
}

// An aborted Job loses its PodGroup, and the count with it.
std::optional<KubeEvent> FollowRunTime(const Observed& observed, Changes& changes) {
  const Symbol* state = observed.group ? observed.group->persisted.plugins.Find(kRunTime.key()) : nullptr;
  // The PodGroup of the term that has ended may be there for a moment after a resume.
  if (state == nullptr ||
      (changes.status.HasBeen(Phase::kAborting) && changes.status.reason == "CommandIssued"))
    return std::nullopt;
  const RunTime run_time = RunTime::Parse(state->view());
  if (run_time.exceeded) {
    return changes.events.emplace_back(
        "RunTimeExceeded", "the Job has reached its run-time limit; a resume gives it a new term", true);
  }
  if (run_time.warned) {
    changes.persistent_events.emplace_back(
        "RunTimeEnding", "the Job will soon be stopped at its run-time limit; its PodGroup's event says when",
        true);
  }
  return std::nullopt;
}

}  // namespace basalt::jobs
