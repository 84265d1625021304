#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/cache/local_executor.h"
#include "scheduler/explain/backend.h"
#include "scheduler/explain/start_estimates.h"
#include "scheduler/remote/direct_calls.h"

namespace basalt::api {

// A copy of the cluster with a scheduler of its own, on which one call may try what it likes. Its plans
// change only the copy. It belongs to the call's thread.
class SnapshotScheduler final : public LocalExecutor {
 public:
  // An empty `conf` means the one in effect. `namespaces` are those that the call may add pods to.
  static absl::StatusOr<std::unique_ptr<SnapshotScheduler>> Of(const Call& call, const std::string& conf = "",
                                                               const std::vector<Symbol>& namespaces = {});

  // A copy of this copy, under the conf in effect or else under its own.
  std::unique_ptr<SnapshotScheduler> Fork(bool conf_in_effect = false) const;

  Cache& cache() { return cache_; }
  Cluster& cluster() { return cache_.cluster(); }
  const Scheduler& scheduler() const { return scheduler_; }
  absl::Time now() const { return now_; }
  // Whether the jobs' reasons are those of the original, and its plugins need nothing more to confirm them.
  bool has_reasons() const { return has_reasons_; }
  // What its conf's plugins need, and the original does not watch.
  const std::vector<Input>& unread_inputs() const { return unread_inputs_; }

  // Runs sessions until there is nothing more to decide at this instant, and returns their evictions.
  absl::StatusOr<std::vector<EvictionBatch>> RunUntilIdle();

  // The same, and plays the controllers of the jobs that it admits, by creating their pods.
  absl::StatusOr<std::vector<EvictionBatch>> RunWithControllers();
  // For a job whose pods are known before they exist. Others get `AssumedPods`.
  void ExpectPods(const JobKey& job, std::vector<PodInfo> pods) { future_pods_[job] = std::move(pods); }

  // False once the call has spent its CPU time for trying things on forks. The first use starts the count.
  bool MayTryMore();

  // Uses up the copy, within a bound of time. Nothing is estimated under a conf that calls other programs.
  StartEstimates EstimateStarts(std::set<JobKey> wanted);

  // Pods that are stopping go, and the original's binds complete. Nothing else happens meanwhile.
  void AdvanceTo(absl::Time time);

 private:
  explicit SnapshotScheduler(const Call& call) : call_(call) {}

  // Victims stay until `AdvanceTo`.
  void OnEviction(const EvictionBatch& batch) override { evictions_.push_back(batch); }
  void OnBind(const Bind& bind, PodEdit edit) override { EditPod(bind.pod, edit); }
  void OnAnnotation(const PodAnnotation& annotation, PodEdit edit) override { EditPod(annotation.pod, edit); }
  void EditPod(const PodRef& pod, PodEdit edit);

  const Call& call_;
  Cache cache_;
  Scheduler scheduler_{cache_.cluster(), {}};
  remote::DirectCalls plugins_;
  absl::Time now_;
  std::string conf_;
  std::string conf_in_effect_;
  std::map<JobKey, std::vector<PodInfo>> future_pods_;
  std::optional<absl::Duration> trials_began_;
  bool has_reasons_ = false;
  std::vector<Input> unread_inputs_;
  std::vector<EvictionBatch> evictions_;
};

}  // namespace basalt::api
