#pragma once

#include <deque>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "scheduler/session/eviction_rate_limiter.h"
#include "scheduler/session/framework.h"
#include "scheduler/session/nodes/node_chooser.h"
#include "scheduler/session/plan.h"
#include "scheduler/session/queue/freed_resources.h"
#include "scheduler/session/reservations/reservations.h"
#include "scheduler/session/tuning.h"

namespace basalt {

// What a session knows of a job that it looks at.
struct CycleState {
  // Replaces the reason. What it listens for only grows: any failed attempt may succeed next time.
  void Waits(PendingReason reason, ClusterEvents helpful_events) {
    pending = std::move(reason);
    hint.changes |= helpful_events;
  }
  void LookAgainAt(absl::Time time) { hint.Add({.at = time}); }

  Job& job;
  bool valid = false;                  // It has a sound group and an open queue, so it may be admitted.
  bool placeable = false;              // It also has the pods for its minimum, and is not backing off.
  bool requeued = false;               // It lost nodes after its turn, so `pending` is out of date.
  bool taken_over = false;             // Its stored state is from an earlier process, and has just been read.
  Refusal pre_bind;                    // Why its pipelined tasks cannot be bound yet, if a plugin has said.
  absl::Time pre_bind_since = kNever;  // Of a reservation that has just lost its allocations.
  // Freed resources help it, but only on a node that then takes one of its tasks.
  bool waits_for_resources = false;
  PendingReason pending;
  QueueingHint hint;
  QueueingHint search_hint;                  // What could help only its search for victims.
  std::optional<ResourceName> search_lacks;  // So could freeing some of this.
  // Its waiting and pipelined tasks that may be placed, as the session began. `Session::TasksOf` sorts them.
  std::vector<Task*> tasks;
  bool sorted = false;
};

// Where a task is, or was.
struct Assignment {
  static Assignment Of(Task& task) { return {&task, task.state, task.node, task.allocations}; }

  Task* task = nullptr;
  TaskState state = TaskState::kWaiting;
  Node* node = nullptr;
  Allocations allocations;
};

// One run over the jobs that are awake. Moves change the cluster at once and go in an undo log; the plan is
// what the log amounts to at the end, so a move that is taken back leaves no trace.
class Session {
 public:
  Session(Cluster& cluster, const Profile& profile, NodeChooser& chooser, EvictionRateLimiter& rate_limiter,
          absl::Time now, uint64_t serial, Tuning tuning = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { cluster_.CountNominatedFrom(Cluster::kAnyPriority); }

  const Cluster& cluster() const { return cluster_; }
  const Profile& profile() const { return profile_; }
  const Framework& framework() const { return framework_; }
  const Tuning& tuning() const { return tuning_; }
  Reservations& reservations() { return reservations_; }
  absl::Time now() const { return now_; }
  SessionView view() const { return {cluster_, now_, serial_}; }

  // Jobs.

  // Starts a cycle for each job that has woken since the last call: the lowest priority first, then by
  // name.
  std::vector<CycleState*> StartActiveJobs();
  // Starts a cycle for the next of the equivalent jobs that the job leads, if that one could get
  // further. Else null.
  CycleState* StartNextEquivalent(const Job& representative);
  // The queues with unschedulable jobs that freed resources are offered to.
  std::vector<const Queue*> OfferedQueues() const { return freed_.queues(); }
  // Starts a cycle for the first of those in the queue that still fits, if it goes before `rival`. Else null.
  CycleState* StartNextOffered(const Queue& queue, const Job* rival);
  // The job whose search has been due longest. No budget stops it, so that every search has its turn in the
  // end.
  const Job* longest_due() const { return longest_due_; }
  // Whether `StartActiveJobs` has more to start. Once it has none, the opening is over.
  bool ContinueOpening();
  // For a representative that no longer stands for its equivalent jobs. They are in time for
  // `StartActiveJobs`.
  void ActivateEquivalents(const Job& representative) {
    cluster_.scheduling_queue().ActivateEquivalents(representative);
  }
  // Wakes the unschedulable jobs that wait for these changes, in time for `StartActiveJobs`.
  void BroadcastNow(ClusterEvents changes);
  std::deque<CycleState>& cycles() { return cycles_; }
  // The admitted, placeable jobs that have waiting or pipelined tasks.
  std::vector<CycleState*> SchedulableJobs();
  const std::vector<Task*>& TasksOf(CycleState& cycle) const;

  // Brings the job's part of its queue's totals up to date. Call it after committed moves, never before.
  void UpdateTotals(Job& job);
  // For a job whose assignments another has changed. The next session looks at it.
  void Requeue(Job& job);

  // Tasks.

  // As in Kubernetes, another scheduler's nominated pod keeps its node from all but higher priorities.
  // The quota level is for what a node charges beyond the task's requests. Nodes where that is within the
  // queue's share come first.
  NodeChooser::Choice ChooseNode(const Task& task, Horizon horizon, const NodeSet* within = nullptr,
                                 QuotaLevel quota_level = QuotaLevel::kRealCapability);
  void CountInsufficient(NodeChooser::Choice& failure) { chooser_.CountInsufficient(cluster(), failure); }
  Refusal CheckNode(const Task& task, const Node& node, Horizon horizon,
                    QuotaLevel quota_level = QuotaLevel::kCapability) const;
  // For code that reads the free resources of nodes itself.
  void CountNominatedFor(const Task& task) const { cluster_.CountNominatedFrom(task.pod.spec_priority); }
  int CountNodesFor(const Task& task) const { return chooser_.CountNodesFor(cluster_, task); }
  bool CouldEverFit(const Task& task) { return chooser_.CouldEverFit(cluster_, task.pod.shape); }

  // Final, unless a `Transaction` that began earlier is not committed.
  // A task that is assumed on a new node gets its allocations here.
  void Move(Task& task, TaskState state, Node* node);
  // Puts a task back on a node that it has had, with the allocations that it had there.
  void Restore(const Assignment& earlier) { Restore(earlier, earlier.state); }
  void Restore(const Assignment& earlier, TaskState state);
  // The same for a task that is on no node. Provisional allocations are chosen again.
  void Reassign(const Assignment& earlier, TaskState state);
  void Unassign(Task& task) { Move(task, TaskState::kWaiting, nullptr); }
  // An assumed task goes back to waiting, and any other becomes releasing.
  void Evict(Task& task);

  // Writes other than binds.

  // When the rate limiter and the conf let so many pods be evicted; perhaps `kNever`.
  absl::Time EvictionsPermittedAt(int victims) const;
  void CountAgainstRateLimit(int victims) { rate_limiter_.Record(victims, now_); }
  // Has the plan delete tasks whose eviction is committed. `batch` has everything but the victims.
  void Delete(absl::Span<Task* const> victims, EvictionBatch batch);
  void Send(Write write) { plan_.writes.push_back(std::move(write)); }
  void BindAgain(Task& task);
  void RecordEvent(ObjectEvent event) { plan_.events.push_back(std::move(event)); }

  // Turns the allocated tasks into binds, and returns the jobs to the scheduling queue.
  Plan Close() &&;

 private:
  friend class Handle;
  friend class Transaction;

  CycleState& StartCycle(Job& job);
  std::vector<Assignment> NetMoves() const;
  bool HoldBackBind(Task& task);
  void OfferFreedResources();
  void WakeForFreedResources();
  void CloseMoves(const std::vector<Assignment>& moves);
  void CloseCycle(CycleState& cycle);
  void CloseJob(Job& job);

  Cluster& cluster_;
  const Profile& profile_;
  NodeChooser& chooser_;
  EvictionRateLimiter& rate_limiter_;
  const absl::Time now_;
  const uint64_t serial_;
  const Tuning tuning_;
  const Framework framework_;

  FreedResources freed_{cluster_, profile_.hooks(), framework_};
  int searches_to_resume_ = tuning_.searches_resumed;
  bool opening_ = true;
  const Job* longest_due_ = nullptr;
  std::deque<CycleState> cycles_;
  absl::flat_hash_map<const Job*, CycleState*> cycle_of_;
  std::vector<Assignment> undo_log_;
  Reservations reservations_{cluster_};
  std::vector<Job*> requeued_;
  ClusterEvents events_ = 0;
  Plan plan_;
};

// Takes back the session's moves and changes to reservations since it began, unless it is committed.
// Transactions nest: an inner one's committed moves still go if the outer one is not committed.
class Transaction {
 public:
  explicit Transaction(Session& session)
      : session_(session),
        start_(session.undo_log_.size()),
        reservations_start_(session.reservations_.BeginTransaction()) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void Commit() { committed_ = true; }

 private:
  Session& session_;
  size_t start_;
  size_t reservations_start_;
  bool committed_ = false;
};

}  // namespace basalt
