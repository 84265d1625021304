#include "scheduler/explain/what_if/what_if_settings.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/queue.h"
#include "scheduler/explain/messages.h"
#include "scheduler/explain/outline.h"
#include "scheduler/explain/what_if/losses.h"
#include "scheduler/model/gpus.h"

namespace basalt::api {
namespace {

using Starts = std::map<JobKey, v1::WhatIfResponse::Start>;

// Time goes on only while a cooldown or the like keeps a job from evicting.
absl::StatusOr<Starts> PlayOn(SnapshotScheduler& snapshot, Losses& losses) {
  std::set<JobKey> waiting;
  for (const auto& [key, job] : snapshot.cluster().jobs()) {
    if (job->group && LacksMinimum(*job)) waiting.insert(key);
  }
  Starts starts;
  for (int step = 0; step <= kMostTimeSteps; ++step) {
    BASALT_RETURN_IF_ERROR(losses.Note(snapshot.RunWithControllers()));
    absl::Time next = kNever;
    for (const JobKey& key : waiting) {
      const Job* job = snapshot.cluster().FindJob(key);
      if (job == nullptr || starts.contains(key)) continue;
      if (!IsAboutToStart(*job)) {
        next = std::min(next, job->pending.preemption.until);
        continue;
      }
      v1::WhatIfResponse::Start& start = starts[key];
      *start.mutable_job() = ToMessage(*job);
      start.set_queue(job->spec().queue.str());
      start.set_pods(job->assigned());
      start.set_gpus(CountGpus(job->allocated.total()));
      *start.mutable_time() = ToMessage(step == 0 ? snapshot.now() : CeilToSecond(snapshot.now()));
    }
    if (next == kNever || next <= snapshot.now()) break;
    snapshot.AdvanceTo(next);
  }
  return starts;
}

}  // namespace

bool IsQueue(JsonView manifest) { return manifest["kind"].Text() == kube::kQueues.kind; }

absl::Status TakeQueues(std::vector<manifests::Document>& documents, SnapshotScheduler& snapshot,
                        std::vector<std::string>& warnings) {
  std::vector<std::pair<std::string, Symbol>> taken;
  for (const manifests::Document& document : documents) {
    if (!IsQueue(document.object)) continue;
    QueueInfo queue = codec::DecodeQueue(document.object).info;
    if (queue.name.empty())
      return absl::InvalidArgumentError(document.origin + ": Queue: metadata.name: it is missing");
    const std::string place = absl::StrCat(document.origin, ": Queue ", Quote(queue.name.view()), ": ");
    if (!queue.fault.empty()) return absl::InvalidArgumentError(place + queue.fault);
    const Queue* known = snapshot.cluster().FindQueue(queue.name);
    queue.created = snapshot.now();
    if (known != nullptr && known->present) {
      queue.uid = known->info.uid;
      queue.created = known->info.created;
      queue.state = known->info.state;
      for (const auto& [key, value] : known->annotations()) {
        if (queue.annotations.Find(key) == nullptr) queue.annotations.Set(key, value);
      }
    }
    taken.emplace_back(place, queue.name);
    snapshot.cache().PutQueue(std::move(queue));
  }
  std::erase_if(documents, [](const manifests::Document& each) { return IsQueue(each.object); });
  for (const auto& [place, name] : taken) {
    const Queue& queue = *snapshot.cluster().FindQueue(name);
    std::vector<std::string> mistakes;
    if (!queue.tree_fault.empty()) mistakes.push_back(queue.tree_fault);
    for (const QueueCheck* check : snapshot.scheduler().profile().hooks().queue_checks)
      check->CheckQueue(snapshot.cluster(), queue, mistakes);
    for (const std::string& mistake : mistakes) warnings.push_back(place + mistake);
  }
  return absl::OkStatus();
}

absl::Status CompareSettings(const Call& call, SnapshotScheduler& unchanged, SnapshotScheduler& changed,
                             v1::WhatIfResponse& response) {
  Losses lost_anyway(unchanged);
  const absl::StatusOr<Starts> anyway = PlayOn(unchanged, lost_anyway);
  BASALT_RETURN_IF_ERROR(anyway.status());
  Losses losses(changed);
  const absl::StatusOr<Starts> starts = PlayOn(changed, losses);
  BASALT_RETURN_IF_ERROR(starts.status());

  for (const auto& [key, start] : *starts) {
    const auto otherwise = anyway->find(key);
    if (otherwise != anyway->end() && otherwise->second.time().seconds() <= start.time().seconds()) continue;
    v1::WhatIfResponse::Start& shown = *response.add_other_starts();
    if (call.may_see(key.ns)) shown = start;
  }
  losses.Subtract(lost_anyway);
  losses.ReportRest(call, *response.mutable_other_victims());
  return absl::OkStatus();
}

}  // namespace basalt::api
