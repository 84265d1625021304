#include "scheduler/jobs/dry_runs.h"

#include <algorithm>

#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/jobs/gang.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/requests.h"
#include "scheduler/model/quantity.h"

namespace basalt::jobs {
namespace {

// From `..., requested: cpu=2,pods=1, used: cpu=3,pods=4, limited: cpu=4,pods=4`.
std::map<std::string, Millis> QuotaAmounts(absl::string_view message, absl::string_view heading) {
  std::map<std::string, Millis> amounts;
  const size_t at = message.find(heading);
  if (at == absl::string_view::npos) return amounts;
  const absl::string_view rest = message.substr(at + heading.size());
  for (const absl::string_view item : absl::StrSplit(rest.substr(0, rest.find(", ")), ',')) {
    const std::pair<std::string, std::string> entry = absl::StrSplit(item, '=');
    amounts[entry.first] = ParseQuantity(entry.second).value_or(0);
  }
  return amounts;
}

// Whether a ResourceQuota refuses the pod only because of what others use. It is the last admission step,
// so the pod has passed all the rest.
bool QuotaIsOnlyFull(const absl::Status& refusal, int32_t pods) {
  const absl::string_view message = refusal.message();
  if (!absl::IsPermissionDenied(refusal) || !absl::StrContains(message, "exceeded quota: ")) return false;
  std::map<std::string, Millis> limits = QuotaAmounts(message, ", limited: ");
  return std::ranges::all_of(QuotaAmounts(message, ", requested: "),
                             [&](const auto& each) { return each.second * pods <= limits[each.first]; });
}

absl::Status NamingTask(const absl::Status& refusal, const TaskSpec& task) {
  absl::Status named(refusal.code(), absl::StrCat("task ", task.name, ": ", refusal.message()));
  refusal.ForEachPayload(
      [&named](absl::string_view key, const absl::Cord& value) { named.SetPayload(key, value); });
  return named;
}

// A conflict is one over a ResourceQuota's status.
bool EndsDryRuns(const absl::Status& answer) {
  return kube::IsInvalidObject(answer) || kube::IsTransient(answer) || absl::IsAborted(answer);
}

}  // namespace

kube::Request Strictly(kube::Request request) {
  kube::AddQuery(request, "fieldValidation", "Strict");
  return request;
}

DryRuns::DryRuns(JobSpec job, const JobStatus& status, const std::string& scheduler_name)
    : job_(std::move(job)) {
  for (const TaskSpec& task : job_.tasks) {
    const Slot slot{task.name, 0};
    kube::Json pod = PodManifest(job_, status, slot, {GroupName(job_), scheduler_name});
    // Under the name of a pod that exists, the answer would not show what was admitted.
    pod.Set("metadata",
            kube::Json(pod.view()["metadata"]).Set("name", slot.PodName(job_.name()) + "-dry-run"));
    pods_.push_back(std::move(pod));
  }
}

bool DryRuns::done() const { return next_ == pods_.size() || EndsDryRuns(answer_); }

kube::Request DryRuns::Next() const {
  kube::Request request = Strictly(kube::Create(kube::kPods, job_.meta.id.ns, pods_[next_].Dump()));
  kube::AddQuery(request, "dryRun", "All");
  return request;
}

void DryRuns::Take(const absl::StatusOr<std::string>& reply) {
  const size_t index = next_++;
  if (reply.ok()) {
    if (kube::Json admitted = kube::Json::Parse(*reply); admitted.view()["spec"])
      pods_[index] = std::move(admitted);
    return;
  }
  const TaskSpec& task = job_.tasks[index];
  const int32_t needed =
      std::max(job_.task_minimums_count() ? task.min_available : 0, std::min(task.replicas, 1));
  if (absl::IsAlreadyExists(reply.status()) || QuotaIsOnlyFull(reply.status(), needed)) return;
  if (answer_.ok() || EndsDryRuns(reply.status())) answer_ = NamingTask(reply.status(), task);
}

}  // namespace basalt::jobs
