// Moves running jobs, so that a job starts which would fit but for the way in which the free resources are
// scattered.

#include <algorithm>
#include <optional>

#include "absl/container/btree_map.h"
#include "actions/gang/turns.h"
#include "actions/victims/search.h"
#include "actions/victims/selection.h"
#include "scheduler/model/checkpoint.h"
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
  bool loses_too_much = false;
  absl::Time worthwhile_at =
      kNever;  // When the job will have waited long enough for moves that lose too much now.
};

Resources FreeInCluster(const Cluster& cluster) {
  return cluster.capacity().Excess(cluster.usage().used.total() + cluster.usage().pipelined.total());
}

// The most of each resource that is free on any one node. A backlog asks for it once for each job.
class MostFree {
 public:
  const Resources& In(const Cluster& cluster) {
    if (std::exchange(version_, cluster.nodes_version()) == cluster.nodes_version()) return most_;
    most_ = {};
    for (const auto& node : cluster.nodes()) {
      if (!node->present) continue;
      node->info.allocatable.ForEach([&](const ResourceName& name, Amount /*amount*/) {
        if (const Amount free = node->Free(name, Horizon::kNow); free > most_[name]) most_.Set(name, free);
      });
    }
    return most_;
  }

 private:
  std::optional<uint64_t> version_;
  Resources most_;
};

struct MoveLimits {
  absl::Duration interval;
  absl::Duration allowance;
};

// When the job's wait will have cost as much as the moves, both as shares of the cluster times seconds.
// Moving no sooner loses at most twice what the better choice would have. Lower priorities do not count,
// since `preempt` would evict those with no place to go.
absl::Time BreaksEvenAt(const Session& session, const EvictionRules& rules, const Job& job,
                        absl::Duration allowance, const std::vector<ChosenBundle>& selection) {
  const Resources& capacity = session.cluster().capacity();
  absl::Duration loss;
  double gain_rate = job.allocated.total().DominantShare(capacity);
  absl::Time waits_since = session.now();
  for (const Task* task : job.tasks)
    waits_since = std::min(waits_since, task->assumed() ? task->pod.created : kNever);
  const absl::Duration gain = (session.now() - waits_since + allowance) * gain_rate;

  for (const ChosenBundle& chosen : selection) {
    for (const Assignment& each : chosen.assignments) {
      if (chosen.job->priority < job.priority) continue;
      absl::Duration grace;
      for (const PreEvict* hook : rules.pre_evicts()) grace = std::max(grace, hook->GracePeriod(*each.task));
      const absl::Duration unsaved = session.now() - std::min(session.now(), UnsavedSince(*each.task));
      const double share = each.task->requests().DominantShare(capacity);
      loss += (grace > absl::ZeroDuration() ? std::min(grace, unsaved) : unsaved) * share;
      if (grace == absl::ZeroDuration()) gain_rate -= share;
    }
  }
  constexpr double kNegligible = 1e-9;
  if (loss <= gain) return session.now();
  return gain_rate > kNegligible ? session.now() + (loss - gain) / gain_rate + absl::Seconds(1) : kNever;
}

class ConsolidatePolicy final : public VictimPolicy {
 public:
  ConsolidatePolicy(Session& session, const Job& job, MoveLimits limits, Resources most_free,
                    Findings& findings)
      : VictimPolicy(session, EvictionCause::kConsolidate, /*whole_gangs=*/true),
        session_(session),
        job_(job),
        moved_before_(session.now() - limits.interval),
        allowance_(limits.allowance),
        findings_(findings),
        most_free_(std::move(most_free)) {
    for (const auto& [name, queue] : session.cluster().queues()) {
      if (queue.get() != job.queue && !queue->info.reclaimable) continue;
      for (const auto& [priority, bucket] : queue->buckets) {
        if (priority <= job.priority)
          AddGroup({&bucket.assigned, queue.get(), bucket.allocated[ResourceName::Pods()]});
      }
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
    if (const absl::Time due = BreaksEvenAt(session_, rules(), job_, allowance_, selection);
        due > session_.now()) {
      findings_.worthwhile_at = std::min(findings_.worthwhile_at, due);
      findings_.loses_too_much = true;
      return Refusal::Regardless("moving other jobs would lose too much work");
    }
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
  const absl::Duration allowance_;
  Findings& findings_;
  const Resources most_free_;
};

class Consolidate final : public Action {
 public:
  explicit Consolidate(Arguments& arguments)
      : limits_{arguments.Duration("minMoveInterval", absl::Hours(24)),
                arguments.Duration("lostWorkAllowance", absl::Hours(1))} {}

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
    // No move mends a fault, such as a claim that has yet to be made, and it must not start a pause.
    if (!cycle.pending.fit_error.fault.empty() || PutOff(index, cycle)) return false;
    const PreemptionFailure earlier = cycle.pending.preemption;
    Findings findings;
    for (size_t known = 0, searches = 0; searches < kMostSearches; ++searches) {
      if (FindVictimsNow(
              index, cycle,
              ConsolidatePolicy(session, cycle.job, limits_, most_free_.In(session.cluster()), findings))) {
        for (auto& [key, destinations] : findings.destinations)
          BeginMove(session, *session.cluster().FindJob(key), std::move(destinations), &cycle.job);
        return true;
      }
      if (std::exchange(known, findings.unplaceable.size()) == findings.unplaceable.size()) break;
    }
    cycle.search_hint.Add({.at = findings.worthwhile_at});
    if (findings.loses_too_much)
      cycle.pending.note =
          "Moving other jobs would make room, but lose more work than its wait has cost so far.";
    // That no move helps says little about why the job waits, unless a delay is all that stops one.
    if (cycle.pending.preemption.until == kNever) {
      cycle.pending.preemption = earlier;
      paused_until_[cycle.job.key] = session.now() + kPauseAfterFailure;
    }
    return false;
  }

  const MoveLimits limits_;
  mutable MostFree most_free_;
  mutable absl::flat_hash_map<JobKey, absl::Time> paused_until_;
};

BASALT_REGISTER_ACTION("consolidate", Consolidate);

}  // namespace

}  // namespace basalt
