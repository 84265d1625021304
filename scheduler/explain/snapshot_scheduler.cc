#include "scheduler/explain/snapshot_scheduler.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/explain/cluster_copy.h"

namespace basalt::api {

absl::StatusOr<std::unique_ptr<SnapshotScheduler>> SnapshotScheduler::Of(
    const Call& call, const std::string& conf, const std::vector<Symbol>& namespaces) {
  std::unique_ptr<SnapshotScheduler> snapshot(new SnapshotScheduler(call));
  ClusterCopy copy(namespaces);
  std::string in_effect;
  bool leading = false;
  for (bool whole = false; !whole;) {
    BASALT_RETURN_IF_ERROR(call.OnLoop([&](const Live& live) {
      whole = copy.Advance(live.cache);
      if (!whole) return;
      snapshot->now_ = absl::Now();
      snapshot->scheduler_.set_rate_limiter(live.scheduler.rate_limiter());
      in_effect = live.conf;
      leading = live.leading;
    }));
  }

  const bool own = conf.empty() || conf == in_effect;
  absl::StatusOr<std::unique_ptr<Profile>> profile = Profile::Load(own ? in_effect : conf);
  if (!profile.ok())
    return absl::InvalidArgumentError(absl::StrCat("the conf is refused: ", profile.status().message()));
  const bool calls_out = !(*profile)->hooks().external_callers.empty();
  // Else any caller could have the scheduler send the cluster's state wherever it likes.
  if (calls_out && !own) {
    return absl::InvalidArgumentError(
        "the conf names a remote plugin, and those are called only under the conf in effect; try it with "
        "basalt snapshot and basalt simulate");
  }
  std::move(copy).Fill(snapshot->cache_);
  snapshot->scheduler_.SetProfile(*std::move(profile));
  snapshot->has_reasons_ = leading && own && !calls_out;
  return snapshot;
}

absl::StatusOr<std::vector<EvictionBatch>> SnapshotScheduler::Settle() {
  std::vector<EvictionBatch> evictions;
  do {
    BASALT_RETURN_IF_ERROR(call_.Check());
    Plan plan = scheduler_.RunSession(now_);
    std::ranges::move(plan.evictions, std::back_inserter(evictions));
    for (const Question& question : scheduler_.TakeQuestions(now_)) {
      BASALT_RETURN_IF_ERROR(call_.Check());
      scheduler_.OnAnswer(question, plugins_.Ask(question, call_.stop), now_);
    }
  } while (cluster().scheduling_queue().any_active());
  return evictions;
}

void SnapshotScheduler::AdvanceTo(absl::Time time) {
  std::vector<std::string> gone;
  std::vector<PodInfo> bound;
  for (const auto& node : cluster().nodes()) {
    for (const Task* task : node->tasks) {
      if (task->state == TaskState::kReleasing) gone.push_back(task->pod.uid);
      if (task->state != TaskState::kBinding) continue;
      PodInfo& pod = bound.emplace_back(task->pod);
      pod.node = node->name();
      pod.scheduled = now_;
      pod.placed_by_basalt = true;
    }
  }
  for (const std::string& uid : gone) cache_.RemovePod(uid);
  for (PodInfo& pod : bound) cache_.PutPod(std::move(pod));
  now_ = time;
}

}  // namespace basalt::api
