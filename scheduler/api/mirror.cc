#include "scheduler/api/mirror.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/api/cluster_copy.h"
#include "scheduler/model/check.h"

namespace basalt::api {

absl::StatusOr<std::unique_ptr<Mirror>> Mirror::Of(const Call& call, const std::string& conf,
                                                   const std::vector<Symbol>& namespaces) {
  std::unique_ptr<Mirror> mirror(new Mirror(call));
  ClusterCopy copy(namespaces);
  std::string in_effect;
  bool leading = false;
  for (bool whole = false; !whole;) {
    BASALT_RETURN_IF_ERROR(call.OnLoop([&](const Live& live) {
      whole = copy.Advance(live.cache);
      if (!whole) return;
      mirror->now_ = absl::Now();
      mirror->scheduler_.set_brake(live.scheduler.brake());
      in_effect = live.conf;
      leading = live.leading;
    }));
  }

  const bool own = conf.empty() || conf == in_effect;
  absl::StatusOr<std::unique_ptr<Policy>> policy = Policy::Load(own ? in_effect : conf);
  if (!policy.ok())
    return absl::InvalidArgumentError(absl::StrCat("the conf is refused: ", policy.status().message()));
  const bool calls_out = !(*policy)->hooks().correspondents.empty();
  // Else any caller could have the scheduler send the cluster's state wherever it likes.
  if (calls_out && !own) {
    return absl::InvalidArgumentError(
        "the conf names a remote plugin, and those are called only under the conf in effect; try it with "
        "basalt snapshot and basalt simulate");
  }
  std::move(copy).Fill(mirror->cache_);
  mirror->scheduler_.SetPolicy(*std::move(policy));
  mirror->has_reasons_ = leading && own && !calls_out;
  return mirror;
}

absl::StatusOr<std::vector<EvictionBatch>> Mirror::Settle() {
  std::vector<EvictionBatch> evictions;
  do {
    BASALT_RETURN_IF_ERROR(call_.Check());
    Plan plan = scheduler_.RunSession(now_);
    std::ranges::move(plan.evictions, std::back_inserter(evictions));
    for (const Question& question : scheduler_.TakeQuestions(now_)) {
      BASALT_RETURN_IF_ERROR(call_.Check());
      scheduler_.OnAnswer(question, plugins_.Ask(question, call_.stop), now_);
    }
  } while (cluster().agenda().any_awake());
  return evictions;
}

void Mirror::AdvanceTo(absl::Time time) {
  std::vector<std::string> gone;
  std::vector<PodInfo> bound;
  for (const auto& node : cluster().nodes()) {
    for (const Task* task : node->tasks) {
      if (task->state == TaskState::kLeaving) gone.push_back(task->pod.uid);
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
