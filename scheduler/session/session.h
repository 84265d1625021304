#pragma once

#include <deque>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "scheduler/session/brake.h"
#include "scheduler/session/placer.h"
#include "scheduler/session/plan.h"
#include "scheduler/session/rules.h"

namespace basalt {

// What a session knows of a job that it looks at.
struct Visit {
  // Replaces the reason. What it listens for only grows: any failed attempt may succeed next time.
  void Waits(Wait reason, Changes helpful) {
    wait = std::move(reason);
    trigger.changes |= helpful;
  }
  void LookAgainAt(absl::Time time) { trigger.Add({.at = time}); }

  Job& job;
  bool valid = false;      // It has a sound group and an open queue, so it may be admitted.
  bool placeable = false;  // It also has the pods for its minimum, and is not backing off.
  bool displaced = false;  // It lost seats after its turn, so `wait` is out of date.
  bool awaits_volumes = false;
  absl::Time volumes_awaited_since = kNever;  // Of the hold that a provisioner's refusal has just ended.
  bool seeks_room = false;  // Freed room helps it, but only on a node that then takes one of its tasks.
  Wait wait;
  Agenda::Trigger trigger;
  // Its waiting and held tasks that may be placed, as the session began. `Session::TasksOf` sorts them.
  std::vector<Task*> tasks;
  bool sorted = false;
};

// One run over the jobs that are awake. Moves change the cluster at once and go in an undo log; the plan is
// what the log amounts to at the end, so a move that is taken back leaves no trace.
class Session {
 public:
  // Where a task is, or was.
  struct Seat {
    static Seat Of(Task& task) { return {&task, task.state, task.node}; }

    Task* task = nullptr;
    TaskState state = TaskState::kWaiting;
    Node* node = nullptr;
  };

  Session(Cluster& cluster, const Policy& policy, Placer& placer, EvictionBrake& brake, absl::Time now,
          uint64_t serial);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { cluster_.CountNominatedFrom(Cluster::kAnyPriority); }

  const Cluster& cluster() const { return cluster_; }
  const Policy& policy() const { return policy_; }
  const Rules& rules() const { return rules_; }
  absl::Time now() const { return now_; }
  SessionView view() const { return {cluster_, now_, serial_}; }

  // Jobs.

  // Starts a visit to each job that has woken since the last call: the lowest priority first, then by name.
  std::vector<Visit*> VisitAwakeJobs();
  // Starts a visit to the next of the twins that the job leads, if that one could get further. Else null.
  Visit* VisitFollower(const Job& leader);
  // For a leader that no longer stands for its twins. They are in time for `VisitAwakeJobs`.
  void WakeFollowers(const Job& leader) { cluster_.agenda().WakeFollowers(leader); }
  // Wakes the parked jobs that wait for these changes, in time for `VisitAwakeJobs`.
  void AnnounceNow(Changes changes);
  std::deque<Visit>& visits() { return visits_; }
  // The admitted, placeable jobs that have waiting or held tasks.
  std::vector<Visit*> Contenders();
  const std::vector<Task*>& TasksOf(Visit& visit) const;

  // Brings the job's claims on its queue up to date. Call it after committed moves, never before.
  void Settle(Job& job);
  // For a job whose seats another has changed. The next session looks at it.
  void Displace(Job& job);

  // Tasks.

  // As in Kubernetes, another scheduler's nominated pod keeps its room from all but higher priorities.
  Placer::Choice ChooseNode(const Task& task, Horizon horizon) {
    cluster_.CountNominatedFrom(task.pod.spec_priority);
    return placer_.Choose(view(), task, horizon);
  }
  Refusal CheckNode(const Task& task, const Node& node, Horizon horizon) const {
    cluster_.CountNominatedFrom(task.pod.spec_priority);
    return placer_.Check(view(), task, node, horizon);
  }
  int CountNodesFor(const Task& task) const { return placer_.CountNodesFor(cluster_, task); }
  bool CouldEverFit(const Task& task) { return placer_.CouldEverFit(cluster_, task.pod.shape); }

  // Final, unless a `Transaction` that began earlier is not committed.
  void Move(Task& task, TaskState state, Node* node);
  void Unseat(Task& task) { Move(task, TaskState::kWaiting, nullptr); }
  // A tentative task goes back to waiting; any other begins to leave.
  void Evict(Task& task);

  // Writes other than binds.

  // When the brake and the conf let so many pods be evicted; perhaps `kNever`.
  absl::Time EvictionsPermittedAt(int victims) const;
  void CountAgainstBrake(int victims) { brake_.Record(victims, now_); }
  // Has the plan delete tasks whose eviction is committed. `batch` has everything but the victims.
  void Delete(absl::Span<Task* const> victims, EvictionBatch batch);
  void Order(const VolumeOrder& order);
  void BindAgain(const Task& task);
  void Notify(Notice notice) { plan_.notices.push_back(std::move(notice)); }

  // Turns the placed tasks into binds, and parks the visited jobs.
  Plan Close() &&;

 private:
  friend class Transaction;

  Visit& StartVisit(Job& job);
  std::vector<Seat> NetMoves() const;
  void OfferRoom();
  void CloseMoves();
  void CloseVisit(Visit& visit);
  void Signal(Job& job);

  Cluster& cluster_;
  const Policy& policy_;
  Placer& placer_;
  EvictionBrake& brake_;
  const absl::Time now_;
  const uint64_t serial_;
  const Rules rules_;

  std::deque<Visit> visits_;
  absl::flat_hash_map<const Job*, Visit*> visit_of_;
  std::vector<Seat> undo_log_;
  std::vector<Job*> displaced_;
  Changes announcements_ = 0;
  Plan plan_;
};

// Takes back the session's moves since it began, unless it is committed. Transactions nest: an inner one's
// committed moves still go if the outer one is not committed.
class Transaction {
 public:
  explicit Transaction(Session& session) : session_(session), start_(session.undo_log_.size()) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void Commit() { committed_ = true; }

 private:
  Session& session_;
  size_t start_;
  bool committed_ = false;
};

}  // namespace basalt
