// Moves running jobs, so that a job starts which would fit but for the way in which the free resources are
// scattered.

#include <algorithm>

#include "absl/container/btree_map.h"
#include "actions/gang/turns.h"
#include "actions/victims/search.h"
#include "actions/victims/selection.h"
#include "scheduler/session/action.h"
#include "scheduler/session/kept_quota.h"
#include "scheduler/session/reservations/moves.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

// Each leaves out the jobs that the earlier ones found no place for.
constexpr int kMostSearches = 16;
// A search that fails reads every job, and on a busy cluster resources are freed all the time.
constexpr absl::Duration kPauseAfterFailure = absl::Seconds(30);

// What the searches for one waiting job have found.
struct Findings {
  absl::flat_hash_set<const Job*> unplaceable;
  absl::btree_map<JobKey, std::vector<JobMove::Destination>> destinations;  // Of the last attempt.
};

Resources FreeInCluster(const Cluster& cluster) {
  return cluster.capacity().Excess(cluster.usage().used.total() + cluster.usage().pipelined.total());
}

class ConsolidatePolicy final : public VictimPolicy {
 public:
  ConsolidatePolicy(Session& session, const Job& job, absl::Duration interval, Findings& findings)
      : VictimPolicy(session, EvictionCause::kConsolidate, /*whole_gangs=*/true),
        session_(session),
        job_(job),
        moved_before_(session.now() - interval),
        findings_(findings) {
    for (const auto& [name, queue] : session.cluster().queues()) {
      if (queue.get() != job.queue && !queue->info.reclaimable) continue;
      for (const auto& [priority, bucket] : queue->buckets) {
        if (priority <= job.priority)
          AddGroup({&bucket.assigned, queue.get(), bucket.allocated[ResourceName::Pods()]});
      }
    }
    for (const auto& node : session.cluster().nodes()) {
      if (node->present) most_free_ = most_free_.Max(node->Free(Horizon::kNow));
    }
  }

  // Nobody would make a pod again that has no controller.
  Eligibility MayTake(const Preemptor& /*preemptor*/, const Task& victim) const override {
    const Job& other = *victim.job;
    const JobMove& move = other.persisted.move;
    const bool has_moved =
        move.decided_at != kNever && (move.decided_at > moved_before_ || move.beneficiary == job_.group->uid);
    const bool may_move = victim.state == TaskState::kBound && victim.pod.has_controller && &other != &job_ &&
                          !has_moved && IsFreeToMove(other) && !findings_.unplaceable.contains(&other) &&
                          !victim.requests().FirstAbove(most_free_);
    return may_move ? Eligibility::kYes : Eligibility::kNo;
  }

  Verdict WhyIneligible(const Preemptor& /*preemptor*/, const Task& /*victim*/) const override {
    return Verdict::Deny("not free to move");
  }

  Refusal Judge(const std::vector<ChosenBundle>& selection) const override {
    absl::btree_map<JobKey, std::vector<Task*>> victims;
    for (const ChosenBundle& chosen : selection) {
      for (const Assignment& assignment : chosen.assignments)
        victims[chosen.job->key].push_back(assignment.task);
    }
    std::vector<const std::vector<Task*>*> largest_first;
    for (const auto& [key, tasks] : victims) largest_first.push_back(&tasks);
    std::ranges::stable_sort(largest_first, std::greater(), [this](const std::vector<Task*>* tasks) {
      return tasks->front()->requests().DominantShare(session_.cluster().capacity());
    });

    findings_.destinations.clear();
    const Transaction trial(session_);
    for (const std::vector<Task*>* tasks : largest_first) {
      const Job& job = *tasks->front()->job;
      // A pod that others end with would take those along, and they have no place.
      const bool goes_alone =
          std::ranges::all_of(*tasks, [this](const Task* task) { return rules().EndingWith(*task).empty(); });
      if (goes_alone && !(findings_.destinations[job.key] = TryOutMove(session_, *tasks)).empty()) continue;
      findings_.unplaceable.insert(&job);
      return Refusal::Regardless("the jobs that could make room have nowhere to move");
    }
    return {};
  }

  Amount QueueLimit(const ResourceName& resource) const override {
    return session_.framework().RealCapability(*job_.queue, resource);
  }

 private:
  Session& session_;
  const Job& job_;
  const absl::Time moved_before_;
  Findings& findings_;
  Resources most_free_;  // On any node.
};

class Consolidate final : public Action {
 public:
  explicit Consolidate(Arguments& arguments)
      : interval_(arguments.Duration("minMoveInterval", absl::Hours(24))) {}

  Traits traits() const override { return {.evicts = EvictionCause::kConsolidate}; }

  // Moves free nothing, so the cluster and the queue must have room for the job as they are.
  bool MayFindVictims(const Session& session, const Job& job) const override {
    const Resources needed = LeastNeeded(session, job);
    return job.may_preempt && !needed.FirstAbove(FreeInCluster(session.cluster())) &&
           !CheckQuotaFor(session, job, needed, QuotaLevel::kRealCapability, Horizon::kSoon);
  }

  void Run(Session& session) const override {
    absl::erase_if(paused_until_, [&session](const auto& entry) { return entry.second <= session.now(); });
    std::vector<CycleState*> waiting = session.SchedulableJobs();
    std::erase_if(waiting, [](const CycleState* cycle) {
      const Job& job = cycle->job;
      const bool lacks_minimum = job.Missing() > 0 || job.assigned() == 0;
      return !job.persisted.reservation.drains() && (!lacks_minimum || job.count(TaskState::kWaiting) == 0);
    });
    VictimIndex index(session);
    TakeTurns(session, waiting, [&](CycleState& cycle) {
      cycle.search_hint.changes |= kResourcesFreed | kQuotaChanged;
      WithoutDrain(session, cycle.job,
                   [&] { return MayFindVictims(session, cycle.job) && TakeTurn(index, cycle); });
      return false;
    });
  }

 private:
  bool TakeTurn(VictimIndex& index, CycleState& cycle) const {
    Session& session = index.session();
    if (const auto paused = paused_until_.find(cycle.job.key); paused != paused_until_.end()) {
      cycle.search_hint.Add({.at = paused->second});
      return false;
    }
    if (PutOff(index, cycle)) return false;
    const PreemptionFailure earlier = cycle.pending.preemption;
    Findings findings;
    for (size_t known = 0, searches = 0; searches < kMostSearches; ++searches) {
      if (FindVictimsNow(index, cycle, ConsolidatePolicy(session, cycle.job, interval_, findings))) {
        for (auto& [key, destinations] : findings.destinations)
          BeginMove(session, *session.cluster().FindJob(key), std::move(destinations), &cycle.job);
        return true;
      }
      if (std::exchange(known, findings.unplaceable.size()) == findings.unplaceable.size()) break;
    }
    // That no move helps says little about why the job waits, unless a delay is all that stops one.
    if (cycle.pending.preemption.until == kNever) {
      cycle.pending.preemption = earlier;
      paused_until_[cycle.job.key] = session.now() + kPauseAfterFailure;
    }
    return false;
  }

  const absl::Duration interval_;
  mutable absl::flat_hash_map<JobKey, absl::Time> paused_until_;
};

BASALT_REGISTER_ACTION("consolidate", Consolidate);

}  // namespace

}  // namespace basalt
