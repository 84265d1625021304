#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "scheduler/model/by_namespace.h"
#include "scheduler/model/dependents.h"
#include "scheduler/model/job.h"
#include "scheduler/model/node.h"
#include "scheduler/model/pending_shapes.h"
#include "scheduler/model/queue.h"
#include "scheduler/model/resource_rule.h"
#include "scheduler/model/scheduling_queue.h"
#include "scheduler/model/stores.h"
#include "scheduler/model/task.h"

namespace basalt {

class Cluster;

// Follows what is on the nodes, to keep counts of its own.
//
// It sees only present nodes and the tasks on them, and every change as a removal of the old followed by
// an addition of the new: a task is removed exactly as it was added, and before its node. That covers
// assumed moves and their undoing, changes to a node's or a namespace's labels, and a job's change of
// queue. A new observer is first told of everything there is. Calls come during and between sessions, on the
// cluster's thread.
class ClusterObserver {
 public:
  virtual ~ClusterObserver() = default;
  virtual void OnNodeAdded(const Cluster& /*cluster*/, const Node& /*node*/) {}
  virtual void OnNodeRemoved(const Cluster& /*cluster*/, const Node& /*node*/) {}
  virtual void OnTaskAdded(const Cluster& /*cluster*/, const Task& /*task*/) {}
  virtual void OnTaskRemoved(const Cluster& /*cluster*/, const Task& /*task*/) {}
  // A slot that is kept for the job and has no task counts as pipelined. `sign` is +1 or -1.
  virtual void OnVacantSlot(const Job& /*job*/, const Node& /*node*/, const Resources& /*requests*/,
                            int /*sign*/) {}

  // A job's objects have changed, or a session has committed moves of its tasks. Returns what other jobs
  // should hear of.
  virtual ClusterEvents OnJobChanged(const Cluster& /*cluster*/, const Job& /*job*/) { return 0; }
};

// The one copy of the cluster's state, with every total kept up to date. One thread owns it.
//
// It holds no policy and wakes no job by itself: the cache changes it between sessions, a session changes
// it through transactions, and both tell the scheduling queue. Plugins get it as const. Addresses of nodes,
// tasks, jobs and queues are stable until they are removed, which never happens during a session.
class Cluster {
 public:
  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // Indexed by `Node::index`. Skip those that are not `present`.
  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }
  const absl::btree_map<Symbol, std::unique_ptr<Queue>>& queues() const { return queues_; }
  const absl::flat_hash_map<JobKey, std::unique_ptr<Job>>& jobs() const { return jobs_; }
  int node_count() const { return node_count_; }  // Those that are present.

  // Null when unknown.
  Node* FindNode(const Symbol& name) const;
  Task* FindTask(absl::string_view uid) const;
  Job* FindJob(const JobKey& key) const;
  Queue* FindQueue(const Symbol& name) const;
  const Labels& NamespaceLabels(const Symbol& name) const;

  // What shares are cut from: all of a usable node, and of a cordoned or unready one only what is in use.
  const Resources& capacity() const { return capacity_.total(); }
  const Usage& usage() const { return usage_; }  // What the tasks on present nodes are charged.

  const DemandTotal& demand() const { return demand_; }  // Over all queues.
  const PendingShapes& pending_shapes() const { return pending_shapes_; }

  // Grows when `capacity()`, `pending_shapes()`, a queue's spec, what a queue's jobs want, or what other
  // schedulers use changes.
  uint64_t shares_version() const { return shares_version_; }
  uint64_t queues_version() const { return queues_version_; }  // Grows when a queue comes, changes or goes.
  // Grows when anything about a node changes, the tasks on it included.
  uint64_t nodes_version() const { return nodes_version_; }
  // How often observers have been told of a task's removal, which is also how they learn of a change.
  uint64_t task_removals() const { return task_removals_; }
  void ForEachNodeChangedSince(uint64_t version, absl::FunctionRef<void(const Node&)> visit) const;
  // Only those of them that are new, or whose `info` or presence changed.
  void ForEachNodeRedefinedSince(uint64_t version, absl::FunctionRef<void(const Node&)> visit) const;

  // Tasks that are kReleasing, by the end of their grace period, if the API server has given one.
  const absl::btree_set<std::pair<absl::Time, Task*>>& deadlines() const { return deadlines_; }

  const absl::flat_hash_set<Task*>& pending_evictions() const { return pending_evictions_; }
  const Dependents& dependents() const { return dependents_; }

  template <typename Type>
  const Type& Store() const {
    return stores_.Get<Type>();
  }
  Stores& stores() { return stores_; }
  const Stores& stores() const { return stores_; }

  SchedulingQueue& scheduling_queue() { return scheduling_queue_; }
  const SchedulingQueue& scheduling_queue() const { return scheduling_queue_; }

  // The observers must outlive the cluster or the next call.
  void SetObservers(std::vector<ClusterObserver*> observers);

  // The same goes for these. Call `RefreshDerived` for everything next.
  void SetResourceRules(std::vector<ResourceRule*> rules);
  // Has the rules add their resources, in place of any that were added before. Call it before each `Put`.
  void Derive(PodInfo& pod) const;
  void Derive(NodeInfo& node) const;
  // Between sessions: follows the changes to the rules' inputs, and wakes the jobs that they concern. Returns
  // when to call it again even if nothing changes.
  absl::Time RefreshDerived(absl::Time now, bool everything = false);
  // False if the pod is charged its requests on every node.
  bool AnyRuleConcerns(const PodInfo& pod) const;
  Resources ChargeOn(const Task& task, const Node& node) const;

  // `node` is null unless the state has a presence.
  // The task keeps its allocations only if it keeps its node.
  void Move(Task& task, TaskState state, Node* node) {
    Move(task, state, node, node == task.node ? task.allocations : Allocations());
  }
  void Move(Task& task, TaskState state, Node* node, Allocations allocations);

  // Takes the nominated tasks below this priority off their nodes, and puts the others on. Between sessions
  // all are on.
  void CountNominatedFrom(int32_t priority) {
    if (priority != nominated_from_) MoveNominated(priority);
  }
  static constexpr int32_t kAnyPriority = std::numeric_limits<int32_t>::min();

  // A new task is kDeleted until it is moved. An update keeps the task's state and node.
  Task& PutTask(PodInfo pod);
  void RemoveTask(Task& task);

  Node& EnsureNode(const Symbol& name);
  void PutNode(NodeInfo info);
  void RemoveNode(Node& node);

  Job& EnsureJob(const JobKey& key);
  void SetGroup(Job& job, std::unique_ptr<GroupInfo> group, int32_t priority);  // `group` may be null.

  // For a job with no group. An empty name means none.
  void SetFormerQueue(Job& job, const Symbol& name);

  void PutQueue(QueueInfo info);
  void RemoveQueue(Queue& queue);
  void SetQueueTree(bool on);  // Whether queues are linked to their parents.
  void SetNamespaceLabels(const Symbol& name, Labels labels);
  // The job must have a group, unless `slots` is empty.
  void SetKeptSlots(Job& job, std::vector<KeptSlot> slots);

  // Free the object if nothing refers to it any more.
  void Prune(Node& node);
  void Prune(Job& job);

  // Brings the job's `demand`, and its queue's, up to date. Returns what waiting jobs should hear of.
  ClusterEvents UpdateTotals(Job& job);

 private:
  // `sign` is -1 to take something out of the totals before it changes, and +1 to put it back.
  void Count(Task& task, int sign);
  void CountOnNode(Task& task, int sign);
  static void CountInJob(const Task& task, int sign);
  void CountInQueue(Job& job, int sign);
  void CountInFormerQueue(Job& job, int sign);
  std::unique_ptr<const Resources> OwnChargeOf(const Task& task) const;
  void Recharge(Task& task);
  void Rederive(Task& task);
  void Rederive(Node& node);
  void Unlist(Task& task);  // From `pending_shapes_` and `nominated_`.
  void MoveNominated(int32_t priority);
  void ShowTasks(const Job& job, int sign);
  void CountCapacity(const Node& node, int sign);
  void ListInJob(Task& task, int sign);
  void ShowTask(const Task& task, int sign);
  void ShowNode(const Node& node, int sign);
  void SetPresent(Node& node, bool present);
  void Touch(Node& node);
  void Redefine(Node& node);
  Queue& EnsureQueue(const Symbol& name);
  void Prune(Queue& queue);
  void LinkQueues();
  void LinkLeaf(Queue& queue);
  void CountDemand(Queue& queue, const Demand& demand, int sign);
  void CountVacantSlots(const Job& job, int sign);
  void ShowVacantSlots(const Job& job, const Node* only_on, int sign);

  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<uint32_t> vacant_indices_;
  absl::flat_hash_map<Symbol, Node*> nodes_by_name_;
  int node_count_ = 0;
  Node* newest_node_ = nullptr;

  absl::flat_hash_map<absl::string_view, std::unique_ptr<Task>> tasks_;  // Keys point into the tasks.
  absl::flat_hash_map<JobKey, std::unique_ptr<Job>> jobs_;
  absl::btree_map<Symbol, std::unique_ptr<Queue>> queues_;
  absl::flat_hash_map<Symbol, Labels> namespaces_;
  absl::btree_set<std::pair<absl::Time, Task*>> deadlines_;
  absl::flat_hash_set<Task*> pending_evictions_;
  Dependents dependents_;
  PendingShapes pending_shapes_;
  absl::btree_set<std::pair<int32_t, Task*>> nominated_;  // By priority.
  int32_t nominated_from_ = kAnyPriority;
  absl::flat_hash_set<const Job*> with_kept_slots_;
  bool queue_tree_ = false;
  absl::flat_hash_set<Symbol> named_parents_;  // By any queue, as of the last linking.

  Tally capacity_;
  Usage usage_;
  DemandTotal demand_;
  uint64_t shares_version_ = 0;
  uint64_t queues_version_ = 0;
  uint64_t nodes_version_ = 0;
  uint64_t task_removals_ = 0;
  uint64_t last_redefinition_ = 0;
  uint64_t last_revision_ = 0;

  std::vector<ClusterObserver*> observers_;
  std::vector<ResourceRule*> resource_rules_;
  Stores stores_;
  SchedulingQueue scheduling_queue_;
};

}  // namespace basalt
