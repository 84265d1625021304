#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "scheduler/cache/cache.h"
#include "scheduler/cache/local_executor.h"
#include "scheduler/model/storage.h"
#include "scheduler/session/scheduler.h"
#include "test/support/builders.h"
#include "test/support/confs.h"

namespace basalt::test {

// Decisions, sorted: `bind a-0 n1`, `evict a-0`, `hold a-0 n1`, for checkpoint requests `ask a-0` and
// `unask a-0`, and for claims `match data pv1` and `provision data n1`.
using Lines = std::vector<std::string>;

// The real cache, actions and plugins on one thread and a clock that the test moves. It keeps the objects
// that an API server would, and carries plans out on them. Names are unique across namespaces, and the
// queue `default` exists.
class TestCluster : public LocalExecutor {
 public:
  static constexpr absl::Time kStart = absl::FromUnixSeconds(1'767'268'800);  // 2026-01-01T12:00:00Z

  explicit TestCluster(std::string conf = ShippedConf("cooldown"), SchedulerOptions options = {});

  // These also replace an object of the same name.
  void Add(const MakeNode& node);
  void Add(const MakeQueue& queue);
  void Add(const MakeJob& job);
  void Add(const BudgetInfo& budget);
  // An object that plugins read.
  template <typename Into = Storage, typename Object>
  void Store(const Object& object) {
    stores_.Edit<Into>().Put(object);
    cache_->ChangeStores(std::same_as<Into, Budgets> ? kVictimsChanged : kInputChanged)
        .Edit<Into>()
        .Put(object);
  }

  // The two halves of adding a job.
  void AddGroup(const MakeJob& job);
  void AddPods(const MakeJob& job);
  void AddPod(PodInfo pod);

  void EditPod(const std::string& name, const std::function<void(PodInfo&)>& edit);
  void EditGroup(const std::string& name, const std::function<void(GroupInfo&)>& edit);
  void RemovePod(const std::string& name);
  void RemoveJob(const std::string& name);
  // Its pods stay.
  void RemoveGroup(const std::string& name);
  void RemoveNode(const std::string& name);
  // The pod says that its gang has saved at this time.
  void Report(const std::string& name, absl::Time time);
  // The pod begins its grace period.
  void Terminate(const std::string& name);
  void Exit(const std::string& name, PodPhase phase);
  // Terminating pods go. With `Recreate` a waiting pod of the same name follows each.
  void FinishEvictions();
  void FinishAndRecreate();

  void SetConf(std::string conf);
  // Basalt forgets all that is not stored.
  void Restart();
  void Advance(absl::Duration time) { now_ += time; }

  // Runs sessions until one asks for no other at once.
  Lines Run();
  // Runs for so long, waking whenever a plan asks.
  Lines RunFor(absl::Duration time);

  std::string WhyPending(const std::string& job) const;
  // Events since the last call, as `object reason: message`.
  Lines TakeNotices() { return std::exchange(notices_, {}); }

  absl::Time now() const { return now_; }
  absl::Time wake_at() const { return wake_at_; }
  const PodInfo& pod(const std::string& name) const { return pods_.at(name); }
  const GroupInfo& group(const std::string& name) const { return groups_.at(name); }
  const std::map<std::string, PodInfo>& pods() const { return pods_; }
  const std::map<std::string, GroupInfo>& groups() const { return groups_; }
  const std::map<std::string, NodeInfo>& nodes() const { return nodes_; }
  const std::map<std::string, QueueInfo>& queues() const { return queues_; }
  int PriorityOf(const std::string& job) const { return classes_.at(group(job).spec.priority_class).value; }
  Cache& cache() { return *cache_; }
  Scheduler& scheduler() { return *scheduler_; }

  // The API server refuses to bind these pods.
  std::set<std::string> refused_binds;
  // Basalt dies before these pods' evictions are sent. `Restart` must follow.
  std::set<std::string> lost_evictions;
  // Sees each plan before it is carried out.
  std::function<void(const Plan&)> on_plan;

 private:
  std::string NewUid() { return std::to_string(++last_uid_); }
  void OnEviction(const EvictionBatch& batch) override;
  void OnBind(const Bind& bind, PodEdit edit) override;
  void OnAnnotation(const PodAnnotation& annotation, PodEdit edit) override;
  void OnWrite(const Write& write) override;
  void OnEvent(const ObjectEvent& event) override;
  void StoreStatuses(const Plan& plan);
  void StoreStatus(const JobKey& key);
  void NotePipelined();

  std::string conf_;
  SchedulerOptions options_;
  absl::Time now_ = kStart;
  absl::Time wake_at_ = kNever;
  int last_uid_ = 0;

  std::map<std::string, PodInfo> pods_;
  std::map<std::string, GroupInfo> groups_;
  std::map<std::string, NodeInfo> nodes_;
  std::map<std::string, QueueInfo> queues_;
  Stores stores_;
  std::map<Symbol, PriorityClassInfo> classes_;

  std::unique_ptr<Cache> cache_;
  std::unique_ptr<Scheduler> scheduler_;
  std::set<std::string> pipelined_;
  Lines lines_;  // Of the `Run` that is under way.
  Lines notices_;
};

}  // namespace basalt::test
