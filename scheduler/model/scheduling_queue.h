#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "scheduler/model/job.h"
#include "scheduler/model/job_signature.h"

namespace basalt {

// Which jobs the next session looks at. A job that has been tried is unschedulable until something happens
// that could help it, so a session costs nothing for the jobs that still cannot start.
//
// Equivalent jobs are unschedulable in one class. What could help them wakes only the first, which then leads
// the others: the session calls the next when the representative gets somewhere, and leaves the rest alone
// when it does not.
class SchedulingQueue {
 public:
  using Shapes = std::vector<std::shared_ptr<const Shape>>;

  struct WaitCondition {
    QueueingHint hint;
    Shapes shapes;                          // It also ends when freed resources fit one of these.
    std::optional<JobSignature> signature;  // Unset for a job that can have no equivalent job.
    // What could help only its search for victims. That is no race with other jobs, so it can wait for its
    // turn.
    QueueingHint search_hint;
    std::optional<ResourceName> search_lacks;  // Freeing some of this could help the search too.
    BASALT_HASHABLE(WaitCondition, signature)
  };

  // For its own sake, so it leads nobody.
  void Activate(Job& job);
  // `freed`, if it is not null, is all that a `kResourcesFreed` among the changes is about.
  void Broadcast(ClusterEvents changes, const Resources* freed = nullptr);
  void AdvanceTo(absl::Time now);
  void Forget(Job& job);

  // The jobs that are awake, in no meaningful order. Each is off the scheduling queue until it is
  // unschedulable, as it must be before the cache changes again.
  std::vector<Job*> TakeActive();
  // A search falls due once an event may have helped it and `may_succeed` says so. That is asked again after
  // every further event.
  void ReviewSearches(absl::FunctionRef<bool(const Job&)> may_succeed);
  // Wakes up to so many of the jobs whose search is due, and returns how many. They go by when they fell due,
  // by priority and by age. One that a session has put off keeps its place.
  int WakeDueSearches(int most);
  // Takes a job off the scheduling queue, to lead its equivalent jobs. False if it is no longer
  // unschedulable.
  bool TakeUnschedulable(const Job& job);
  // It is not awake. The equivalent jobs that it leads stay unschedulable if they wait for the same, and wake
  // if not.
  void AddUnschedulable(Job& job, WaitCondition condition, absl::Time queued_since);

  // The first of the equivalent jobs that the job leads, or null.
  const Job* NextEquivalent(const Job& representative) const;
  // Takes that equivalent job off the scheduling queue, to lead the others.
  Job& TakeNextEquivalent(const Job& representative);
  void ActivateEquivalents(const Job& representative);

  // The nodes version up to which freed resources have been offered, if more have been freed since and anyone
  // waits.
  std::optional<uint64_t> unoffered_since() const;
  // The first job of each class that waits for a shape that fits, in no meaningful order and perhaps
  // repeated.
  std::vector<Job*> WaitingFor(absl::FunctionRef<bool(const Shape&)> fits) const;
  bool IsUnschedulable(const Job& job) const { return unschedulable_.contains(&job); }
  // Wakes an unschedulable job as an event would, unless its class is awake already.
  void WakeIfListening(const Job& job);
  void NoteOffered(uint64_t nodes_version);

  // For a change to a job's stored status alone: it needs no session, but may need correcting.
  void Report(Job& job) { reported_.insert(&job); }
  absl::flat_hash_set<Job*> TakeReported() { return std::exchange(reported_, {}); }

  bool any_awake() const { return !active_.empty() || !woken_.empty(); }
  // Whether a session has anything to do.
  bool any_active() const {
    return any_awake() || any_search_due() || (review_searches_ && !searches_to_review_.empty());
  }
  bool any_search_due() const { return !due_searches_.empty(); }
  absl::Time next_timer() const { return std::min(FirstOf(timers_), FirstOf(search_timers_)); }

 private:
  // In the order in which equivalent jobs are served.
  struct Member {
    bool operator<(const Member& other) const {
      return std::tie(queued_since, created, job->key) <
             std::tie(other.queued_since, other.created, other.job->key);
    }

    absl::Time queued_since;
    absl::Time created;
    Job* job = nullptr;
  };

  // The round in which it fell due, its priority negated, its place among equals, and its name.
  using SearchTurn = std::tuple<uint64_t, int64_t, absl::Time, absl::Time, JobKey>;

  // Never empty. It is listening, or woken, or represented by a job in the session.
  struct EquivalenceClass {
    WaitCondition condition;
    absl::btree_set<Member> members;
    bool listening = false;
    std::optional<SearchTurn> search_turn;  // Set while its search is due.
  };
  using Listeners = std::array<absl::flat_hash_set<EquivalenceClass*>, kEventKinds>;
  using Timers = absl::btree_set<std::pair<absl::Time, EquivalenceClass*>>;
  using SharedClass = std::shared_ptr<EquivalenceClass>;

  struct Membership {
    SharedClass equivalence_class;
    Member member;
  };

  static absl::Time FirstOf(const Timers& timers) { return timers.empty() ? kNever : timers.begin()->first; }
  void Listen(const SharedClass& equivalence_class);
  void StopListeningForSearch(EquivalenceClass& equivalence_class);
  void MarkSearchForReview(EquivalenceClass& equivalence_class);
  void MarkSearchDue(EquivalenceClass& equivalence_class);
  void StopListening(EquivalenceClass& equivalence_class);
  void MarkWoken(EquivalenceClass& equivalence_class);
  Job& TakeRepresentative(const EquivalenceClass& equivalence_class);
  SharedClass Merge(SharedClass a, SharedClass b);
  void RemoveUnschedulable(const Job& job);

  absl::flat_hash_set<Job*> active_;
  absl::flat_hash_set<Job*> reported_;
  absl::flat_hash_map<const Job*, Membership> unschedulable_;

  absl::flat_hash_set<EquivalenceClass*> woken_;
  absl::flat_hash_map<const Job*, SharedClass> represented_;  // By their representative.
  // These have the classes of jobs that wait for an event.
  absl::flat_hash_map<WaitCondition, SharedClass> classes_by_condition_;
  Listeners listeners_;
  Listeners search_listeners_;
  absl::flat_hash_map<ResourceName, absl::flat_hash_set<EquivalenceClass*>> searches_lacking_;
  Timers timers_;
  Timers search_timers_;
  absl::btree_set<std::pair<SearchTurn, EquivalenceClass*>> due_searches_;
  absl::flat_hash_set<EquivalenceClass*> searches_to_review_;
  bool review_searches_ = false;  // Something has happened since the last review.
  uint64_t round_ = 1;
  absl::flat_hash_map<const Shape*, absl::flat_hash_set<EquivalenceClass*>> waiting_for_resources_;

  bool resources_freed_ = false;
  uint64_t offered_version_ = 0;
};

}  // namespace basalt
