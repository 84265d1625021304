#include "scheduler/explain/start_estimates.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/sorted_keys.h"
#include "scheduler/cache/local_executor.h"
#include "scheduler/explain/assumed_pods.h"
#include "scheduler/model/accounts.h"
#include "scheduler/model/run_time.h"

namespace basalt::api {
namespace {

// Once no job is left to end, only plugins' timers could still let one start, and some of those go on for
// ever.
constexpr int kMostIdleSteps = 100;
constexpr size_t kFewestDeclaredRuns = 5;
constexpr double kClearlyEarlier = 0.9;

struct ExpectedEnd {
  absl::Time time = kNever;
  int StartEstimates::Basis::* rule = nullptr;
};

// The median end by the earlier runs, each times `factor`, that the job has not outlasted already.
absl::Time MedianEnd(std::vector<absl::Duration> runs, double factor, absl::Time start, absl::Time now) {
  std::erase_if(runs, [&](absl::Duration run) { return start + (run * factor) < now; });
  std::ranges::sort(runs);
  return runs.empty() ? kNever : start + absl::Ceil(runs[runs.size() / 2] * factor, absl::Seconds(1));
}

// For a job that has pods on nodes.
ExpectedEnd ExpectedEndOf(const Accounts& accounts, const Job& job, absl::Time now) {
  absl::Time start = now;
  absl::Time last_pod = absl::InfinitePast();
  bool is_service = false;
  for (const Task* task : job.tasks) {
    if (task->pod.node.empty() || task->node == nullptr || task->terminating()) continue;
    start = std::min(start, task->first_ran());
    last_pod = std::max(last_pod, task->bound_at + task->pod.run_limit);
    is_service |= task->pod.is_service;
  }
  const absl::Time latest = std::max(now, std::min(last_pod, job.group ? LatestEndOf(job, now) : kNever));
  const absl::Time estimated = start + (job.group ? RunTimeEstimateOf(job) : absl::InfiniteDuration());
  // People declare more than they need.
  const absl::Duration declared =
      job.group && !is_service ? DeclaredRunTimeOf(job) : absl::InfiniteDuration();
  if (const auto& parts = accounts.RunsOf(KindOfDeclaringJobs(job.key.ns));
      declared != absl::InfiniteDuration() && parts.size() >= kFewestDeclaredRuns) {
    const absl::Time likely = MedianEnd(parts, absl::FDivDuration(declared, kDeclaredUnit), start, now);
    if (likely < std::min(latest, start + (declared * kClearlyEarlier)))
      return {likely, &StartEstimates::Basis::by_overstatement};
  }
  if (now <= estimated && estimated < latest) return {estimated, &StartEstimates::Basis::by_estimate};
  if (latest != kNever) return {latest, &StartEstimates::Basis::by_limit};

  if (is_service) return {};
  return {MedianEnd(accounts.RunsOf(KindOfJob(job)), 1, start, now), &StartEstimates::Basis::by_history};
}

bool HasPodsOnNodes(const Job& job) {
  return job.count(TaskState::kBound) + job.count(TaskState::kPendingEviction) > 0;
}

// Plays the part of the kubelets and the controllers.
class Lookahead final : public LocalExecutor {
 public:
  Lookahead(Cache& cache, Scheduler& scheduler, absl::Time now, std::set<JobKey> wanted,
            EstimateOptions options)
      : cache_(cache),
        scheduler_(scheduler),
        now_(now),
        wanted_(std::move(wanted)),
        options_(std::move(options)) {}

  StartEstimates Run() && {
    cache_.cluster().stores().MakeLocal();
    Prepare();
    PlayOn();
    if (!wanted_.empty() && !undeclared_.empty() && !result_.was_cut_short) ListUndeclared();
    return std::move(result_);
  }

 private:
  template <typename Events>
  static absl::Time FirstOf(const Events& events) {
    return events.empty() ? kNever : events.begin()->first;
  }

  const Cluster& cluster() const { return cache_.cluster(); }

  void PlayOn() {
    for (int idle_steps = 0; !wanted_.empty() && idle_steps < kMostIdleSteps;) {
      if (!options_.may_go_on()) {
        result_.was_cut_short = true;
        break;
      }
      PlayEvents();
      const absl::Time wake_at = RunSession();
      const absl::Time next_event = std::min(FirstOf(job_ends_), FirstOf(pod_ends_));
      const absl::Time next =
          cache_.cluster().scheduling_queue().any_active() ? now_ : std::min(wake_at, next_event);
      if (next == kNever) break;
      idle_steps = next_event == kNever ? idle_steps + (next > now_ ? 1 : 0) : 0;
      step_ = options_.least_step();
      if (next > now_) now_ = std::max(now_ + step_, next);
    }
  }

  void Prepare() {
    std::vector<PodInfo> binding;
    for (const auto& node : cluster().nodes()) {
      for (const Task* task : node->tasks) {
        if (task->state == TaskState::kReleasing) {
          pod_ends_.emplace(task->pod.deletion_deadline == kNever ? now_ : task->pod.deletion_deadline,
                            task->pod.uid);
        } else if (task->state == TaskState::kBinding) {
          binding.push_back(task->pod);
          binding.back().node = node->name();
        } else if (task->job == nullptr && task->bound_at + task->pod.run_limit != kNever) {
          pod_ends_.emplace(task->bound_at + task->pod.run_limit, task->pod.uid);
        }
      }
    }
    for (PodInfo& pod : binding) {
      pod.placed_by_basalt = true;
      StartPod(pod, now_);
      cache_.PutPod(std::move(pod));
    }
    for (const JobKey& key : SortedKeys(cluster().jobs())) Follow(key);
  }

  absl::Time RunSession() {
    const Plan plan = scheduler_.RunSession(now_);
    CarryOut(plan, now_);
    for (const JobKey& key : plan.changed_jobs) Follow(key);
    return plan.wake_at;
  }

  // For a job that may have been admitted, or have started or stopped.
  void Follow(const JobKey& key) {
    const Job* job = cluster().FindJob(key);
    if (job == nullptr) return;
    if (AwaitsPods(*job)) MakePods(*job);
    const bool has_minimum =
        HasPodsOnNodes(*job) && job->MissingWithoutPipelined() <= job->count(TaskState::kPendingEviction);
    if (has_minimum && wanted_.erase(key) > 0)
      result_.starts[key] = {now_, basis_, static_cast<int>(undeclared_.size() - undeclared_.count(key)),
                             assumed_.contains(key), step_};
    if (!HasPodsOnNodes(*job)) {
      Forget(key);
    } else if (!ends_.contains(key)) {
      const ExpectedEnd end = ends_[key] = ends_all_ ? ExpectedEnd{now_, &StartEstimates::Basis::by_limit}
                                                     : ExpectedEndOf(history_, *job, now_);
      if (end.time == kNever) undeclared_.insert(key);
      if (end.time != kNever) job_ends_.emplace(end.time, key);
    }
  }

  void Forget(const JobKey& key) {
    if (const auto end = ends_.extract(key)) job_ends_.erase({end.mapped().time, key});
    undeclared_.erase(key);
  }

  void MakePods(const Job& job) {
    if (auto known = options_.future_pods.extract(job.key)) {
      for (PodInfo& pod : known.mapped()) cache_.PutPod(std::move(pod));
      return;
    }
    if (assumed_.contains(job.key)) return;
    for (PodInfo& pod : AssumedPods(job, tolerations_, now_)) {
      assumed_.insert(job.key);
      cache_.PutPod(std::move(pod));
    }
  }

  void PlayEvents() {
    while (FirstOf(job_ends_) <= now_) {
      const JobKey key = job_ends_.begin()->second;
      ++(basis_.*ends_.at(key).rule);
      Forget(key);
      wanted_.erase(key);
      const Job* job = cluster().FindJob(key);
      const std::vector<Task*> tasks = job != nullptr ? job->tasks : std::vector<Task*>();
      for (const Task* task : tasks) cache_.RemovePod(std::string(task->pod.uid));
      cache_.RemoveGroup(key);
    }
    while (FirstOf(pod_ends_) <= now_) Replace(pod_ends_.extract(pod_ends_.begin()).value().second);
  }

  void Replace(const std::string& uid) {
    const Task* task = cluster().FindTask(uid);
    if (task == nullptr) return;
    PodInfo pod = task->pod;
    const Job* job = task->job;
    const bool comes_again = job != nullptr && job->group && !job->deletion.of_all && pod.has_controller &&
                             (task->evicted || pod.disrupted || job->persisted.move.restart_until != kNever);
    if (comes_again) {
      pod = Renewed(std::move(pod));
      pod.uid = NewUid();
      pod.created = now_;
      cache_.PutPod(std::move(pod));
    }
    cache_.RemovePod(uid);
  }

  void OnEviction(const EvictionBatch& batch) override {
    for (const Eviction& victim : batch.victims) pod_ends_.emplace(now_, victim.pod.uid);
  }
  void OnBind(const Bind& bind, PodEdit edit) override { Edit(bind.pod, edit); }
  void OnAnnotation(const PodAnnotation& annotation, PodEdit edit) override { Edit(annotation.pod, edit); }

  void Edit(const PodRef& pod, PodEdit edit) {
    PodInfo edited = cluster().FindTask(pod.uid)->pod;
    edit(edited);
    cache_.PutPod(std::move(edited));
  }

  // None is to blame if no wanted job would start even when they had all ended.
  void ListUndeclared() {
    const Job* waiting = cluster().FindJob(*wanted_.begin());
    const Resources needs =
        waiting == nullptr ? Resources() : waiting->spec().min_resources.value_or(waiting->waiting.total());
    std::vector<std::pair<double, JobKey>> by_size;
    for (const JobKey& key : undeclared_) {
      const Job* job = cluster().FindJob(key);
      // By their part of what is scarcest for the job.
      double part = 0;
      const double most = needs.DominantShare(cluster().capacity());
      needs.ForEach([&](const ResourceName& name, Amount amount) {
        if (job != nullptr && Resources{{name, amount}}.DominantShare(cluster().capacity()) == most)
          part = std::max(part, static_cast<double>(job->allocated[name]) / static_cast<double>(amount));
      });
      by_size.emplace_back(-part, key);
    }
    std::ranges::sort(by_size);
    for (const auto& [size, key] : by_size) {
      if (size < 0 || by_size.front().first == 0) result_.undeclared.push_back(key);
    }
    if (wanted_.size() > 1) return;

    const StartEstimates known = result_;
    ends_all_ = true;
    for (const JobKey& key : std::set(undeclared_)) {
      Forget(key);
      Follow(key);
    }
    PlayOn();
    const bool could_start = wanted_.empty() || result_.was_cut_short;
    result_ = known;
    if (!could_start) result_.undeclared.clear();
  }

  std::string NewUid() { return absl::StrCat("expected-", ++made_); }

  Cache& cache_;
  Scheduler& scheduler_;
  const Accounts history_ =
      cache_.cluster().Store<Accounts>();  // Without the runs that are only played here.
  const std::vector<Toleration> tolerations_ = AssumedTolerations(cache_.cluster());
  absl::Time now_;
  std::set<JobKey> wanted_;
  EstimateOptions options_;
  StartEstimates result_;
  StartEstimates::Basis basis_;
  absl::flat_hash_map<JobKey, ExpectedEnd> ends_;  // Of the jobs that run.
  absl::btree_set<std::pair<absl::Time, JobKey>> job_ends_;
  absl::btree_set<std::pair<absl::Time, std::string>> pod_ends_;
  std::set<JobKey> undeclared_;
  std::set<JobKey> assumed_;
  absl::Duration step_;
  int64_t made_ = 0;
  bool ends_all_ = false;
};

}  // namespace

StartEstimates EstimateStarts(Cache& cache, Scheduler& scheduler, absl::Time now, std::set<JobKey> wanted,
                              EstimateOptions options) {
  return Lookahead(cache, scheduler, now, std::move(wanted), std::move(options)).Run();
}

}  // namespace basalt::api
