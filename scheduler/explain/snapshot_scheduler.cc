#include "scheduler/explain/snapshot_scheduler.h"

#include <algorithm>
#include <ctime>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/base/sorted_keys.h"
#include "scheduler/codec/inputs.h"
#include "scheduler/explain/assumed_pods.h"
#include "scheduler/explain/cluster_copy.h"

namespace basalt::api {

namespace {

// The call's thread yields to all others, so the wall clock would cut its work short on a busy machine.
absl::Duration ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return absl::DurationFromTimespec(time);
}

}  // namespace

absl::StatusOr<std::unique_ptr<SnapshotScheduler>> SnapshotScheduler::Of(
    const Call& call, const std::string& conf, const std::vector<Symbol>& namespaces) {
  std::unique_ptr<SnapshotScheduler> snapshot(new SnapshotScheduler(call));
  ClusterCopy copy(namespaces);
  std::string in_effect;
  std::vector<Input> watched;
  bool leading = false;
  for (bool whole = false; !whole;) {
    BASALT_RETURN_IF_ERROR(call.OnLoop([&](const Live& live) {
      whole = copy.Advance(live.cache);
      if (!whole) return;
      snapshot->now_ = absl::Now();
      snapshot->scheduler_.set_rate_limiter(live.scheduler.rate_limiter());
      in_effect = live.conf;
      if (live.scheduler.has_profile()) watched = live.scheduler.profile().inputs();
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
  for (const Input& input : (*profile)->inputs()) {
    const codec::InputKind* kind = codec::FindInputKind(input.kind);
    if (std::ranges::count(watched, input) == 0 && (kind == nullptr || !kind->always))
      snapshot->unread_inputs_.push_back(input);
  }
  std::move(copy).Fill(snapshot->cache_);
  snapshot->scheduler_.SetProfile(*std::move(profile));
  snapshot->has_reasons_ = leading && own && !calls_out;
  snapshot->conf_ = own ? in_effect : conf;
  snapshot->conf_in_effect_ = in_effect;
  return snapshot;
}

std::unique_ptr<SnapshotScheduler> SnapshotScheduler::Fork(bool conf_in_effect) const {
  std::unique_ptr<SnapshotScheduler> fork(new SnapshotScheduler(call_));
  ClusterCopy copy({});
  while (!copy.Advance(cache_)) {
  }
  std::move(copy).Fill(fork->cache_);
  fork->cache_.ChangeStores().MakeLocal();
  fork->now_ = now_;
  fork->conf_ = conf_in_effect ? conf_in_effect_ : conf_;
  fork->conf_in_effect_ = conf_in_effect_;
  fork->future_pods_ = future_pods_;
  fork->scheduler_.set_rate_limiter(scheduler_.rate_limiter());
  fork->scheduler_.SetProfile(*Profile::Load(fork->conf_));
  return fork;
}

bool SnapshotScheduler::MayTryMore() {
  constexpr absl::Duration kLongestTrials = absl::Seconds(3);
  trials_began_ = trials_began_.value_or(ThreadCpuTime());
  return ThreadCpuTime() < *trials_began_ + kLongestTrials && call_.Check().ok();
}

absl::StatusOr<std::vector<EvictionBatch>> SnapshotScheduler::RunWithControllers() {
  std::vector<EvictionBatch> all;
  const std::vector<Toleration> tolerations = AssumedTolerations(cluster());
  while (true) {
    absl::StatusOr<std::vector<EvictionBatch>> batches = RunUntilIdle();
    if (!batches.ok()) return batches;
    std::ranges::move(*batches, std::back_inserter(all));
    std::vector<PodInfo> pods;
    for (const JobKey& key : SortedKeys(cluster().jobs())) {
      const Job& job = *cluster().FindJob(key);
      if (!AwaitsPods(job)) continue;
      const auto known = future_pods_.find(key);
      std::ranges::move(
          known != future_pods_.end() ? std::vector(known->second) : AssumedPods(job, tolerations, now_),
          std::back_inserter(pods));
    }
    if (pods.empty()) return all;
    for (PodInfo& pod : pods) cache_.PutPod(std::move(pod));
  }
}

absl::StatusOr<std::vector<EvictionBatch>> SnapshotScheduler::RunUntilIdle() {
  for (bool more = true; more;) {
    BASALT_RETURN_IF_ERROR(call_.Check());
    const Plan plan = scheduler_.RunSession(now_);
    CarryOut(plan, now_);
    for (const Question& question : scheduler_.TakeQuestions(now_)) {
      BASALT_RETURN_IF_ERROR(call_.Check());
      scheduler_.OnAnswer(question, plugins_.Ask(question, call_.stop), now_);
    }
    more = plan.wake_at <= now_ || cluster().scheduling_queue().any_active();
  }
  return std::exchange(evictions_, {});
}

StartEstimates SnapshotScheduler::EstimateStarts(std::set<JobKey> wanted) {
  static constexpr absl::Duration kLongestEstimate = absl::Seconds(5);
  static constexpr absl::Duration kExactFor = absl::Seconds(2);
  if (wanted.empty() || !scheduler_.profile().hooks().external_callers.empty()) return {.calls_out = true};
  const absl::Duration began = ThreadCpuTime();
  const auto may_go_on = [this, began] {
    return ThreadCpuTime() < began + kLongestEstimate && call_.Check().ok();
  };
  // A rough time is better than none, so the steps double, up to half an hour, while the time runs out.
  const auto least_step = [began] {
    const int64_t doublings = (ThreadCpuTime() - began - kExactFor) / absl::Milliseconds(300);
    return doublings <= 0 ? absl::ZeroDuration()
                          : absl::Minutes(int64_t{1} << std::min<int64_t>(doublings, 5));
  };
  return api::EstimateStarts(cache_, scheduler_, now_, std::move(wanted),
                             {std::move(future_pods_), may_go_on, least_step});
}

void SnapshotScheduler::EditPod(const PodRef& pod, PodEdit edit) {
  PodInfo edited = cluster().FindTask(pod.uid)->pod;
  edit(edited);
  cache_.PutPod(std::move(edited));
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
      pod.placed_by_basalt = true;
      StartPod(pod, now_);
    }
  }
  for (const std::string& uid : gone) cache_.RemovePod(uid);
  for (PodInfo& pod : bound) cache_.PutPod(std::move(pod));
  now_ = time;
}

}  // namespace basalt::api
