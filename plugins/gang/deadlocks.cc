#include "plugins/gang/deadlocks.h"

#include <algorithm>

#include "absl/container/btree_map.h"
#include "actions/victims/cost.h"
#include "actions/victims/search.h"
#include "scheduler/session/action.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

// It has members on nodes, and the pods for the rest of its minimum, which fit on no node now or soon. One
// that lacks those pods could never start again, so it is no candidate.
bool IsSplit(const Session& session, const CycleState& cycle) {
  const Job& job = cycle.job;
  const bool resources_are_coming =
      job.count(TaskState::kPipelined) > 0 && !job.persisted.reservation.drains();
  return job.count(TaskState::kBound) > 0 && cycle.placeable && !resources_are_coming &&
         session.framework().AwaitsGang(job);
}

class DeadlockPolicy final : public VictimPolicy {
 public:
  DeadlockPolicy(const Session& session, const Job& job, const std::vector<Job*>& victim_jobs)
      : VictimPolicy(session, EvictionCause::kSplitGang, /*whole_gangs=*/true),
        framework_(session.framework()),
        queue_(*job.queue),
        victim_jobs_(victim_jobs.begin(), victim_jobs.end()) {
    AddGroup({&victim_jobs_});
  }

  // Nobody would make a pod again that has no controller.
  Eligibility MayTake(const Preemptor& /*claim*/, const Task& victim) const override {
    return victim.pod.has_controller || victim.assumed() ? Eligibility::kYes : Eligibility::kNo;
  }

  Amount QueueLimit(const ResourceName& resource) const override {
    return framework_.RealCapability(queue_, resource);
  }

 private:
  const Framework& framework_;
  const Queue& queue_;
  const absl::flat_hash_set<Job*> victim_jobs_;
};

VictimCost CostOfEnding(const EvictionRules& rules, const Job& job) {
  VictimCost cost;
  for (const Task* task : job.tasks) {
    if (task->state == TaskState::kBound) cost += VictimCost::Of(rules, *task);
  }
  return cost;
}

// A reservation on the victims' nodes would keep their resources from the gang, while it waits for that gang
// to end.
bool EndOthersFor(Session& session, CycleState& cycle, const std::vector<Job*>& holders,
                  const std::vector<Job*>& victim_jobs) {
  Transaction transaction(session);
  std::vector<Job*> lifted;
  for (Job* holder : holders) {
    if (!holder->persisted.reservation.drains()) continue;
    for (Task* task : PipelinedTasks(session, *holder)) session.Unassign(*task);
    lifted.push_back(holder);
  }
  VictimIndex index(session);
  if (!FindVictims(index, cycle, DeadlockPolicy(session, cycle.job, victim_jobs))) {
    // The gangs are compared with each other, so they cannot wait for separate turns.
    cycle.hint.Add(std::exchange(cycle.search_hint, {}));
    return false;
  }
  transaction.Commit();
  for (Job* holder : lifted) {
    if (holder == &cycle.job) continue;
    ReleaseReservation(session, *holder);
    session.Requeue(*holder);
  }
  return true;
}

std::vector<Job*> SplitAmong(const Session& session,
                             absl::Span<const std::pair<VictimCost, CycleState*>> gangs,
                             const CycleState& except) {
  std::vector<Job*> split;
  for (const auto& [cost, cycle] : gangs) {
    if (cycle != &except && IsSplit(session, *cycle)) split.push_back(&cycle->job);
  }
  return split;
}

class DeadlockBreaker final : public Plugin, public Action {
 public:
  explicit DeadlockBreaker(absl::Duration timeout) : timeout_(timeout) {}

  Traits traits() const override { return {.evicts = EvictionCause::kSplitGang}; }

  bool MayFindVictims(const Session& /*session*/, const Job& /*job*/) const override { return false; }

  void Run(Session& session) const override {
    const std::vector<CycleState*> overdue = ListOverdueGangs(session);
    if (overdue.empty()) return;
    // Which of them goes depends on them all, so those that are asleep are woken first.
    if (CountOverdue(session) > std::ssize(overdue)) {
      session.BroadcastNow(kVictimsChanged);
      for (CycleState* cycle : overdue) cycle->LookAgainAt(session.now());
    } else if (overdue.size() > 1) {
      Resolve(session, overdue);
    }
  }

 private:
  // A job that changes is active, so `split_since_` follows from the visits alone.
  std::vector<CycleState*> ListOverdueGangs(Session& session) const {
    std::vector<CycleState*> overdue;
    for (CycleState& cycle : session.cycles()) {
      if (!IsSplit(session, cycle)) {
        if (!split_since_.empty()) split_since_.erase(cycle.job.key);
        continue;
      }
      const absl::Time due = split_since_.try_emplace(cycle.job.key, session.now()).first->second + timeout_;
      if (session.now() < due) {
        cycle.LookAgainAt(due);
      } else {
        cycle.hint.changes |= kVictimsChanged | kResourcesFreed | kQuotaChanged;
        overdue.push_back(&cycle);
      }
    }
    if (!overdue.empty() || split_since_.size() > forget_above_) ForgetDeleted(session.cluster());
    return overdue;
  }

  void ForgetDeleted(const Cluster& cluster) const {
    absl::erase_if(split_since_,
                   [&cluster](const auto& entry) { return cluster.FindJob(entry.first) == nullptr; });
    forget_above_ = 2 * split_since_.size();
  }

  int64_t CountOverdue(const Session& session) const {
    return std::ranges::count_if(split_since_,
                                 [&](const auto& entry) { return entry.second + timeout_ <= session.now(); });
  }

  // The gang with the most to lose chooses first, among those that have less. Only then may one go for a gang
  // that has less to lose, as when that one is protected.
  static void Resolve(Session& session, const std::vector<CycleState*>& overdue) {
    const EvictionRules rules = session.framework().ForEviction(EvictionCause::kSplitGang);
    std::vector<std::pair<VictimCost, CycleState*>> gangs;
    gangs.reserve(overdue.size());
    for (CycleState* cycle : overdue) gangs.emplace_back(CostOfEnding(rules, cycle->job), cycle);
    std::ranges::sort(gangs, [](const auto& a, const auto& b) {
      if (a.first < b.first || b.first < a.first) return b.first < a.first;
      return std::tie(a.second->job.group->created, a.second->job.key) <
             std::tie(b.second->job.group->created, b.second->job.key);
    });
    std::vector<Job*> holders;
    for (const auto& [key, job] : session.cluster().jobs()) {
      if (job->persisted.reservation.drains()) holders.push_back(job.get());
    }
    std::ranges::sort(holders, {}, &Job::key);
    for (const bool only_cheaper : {true, false}) {
      for (size_t i = 0; i < gangs.size(); ++i) {
        CycleState& cycle = *gangs[i].second;
        if (!IsSplit(session, cycle)) continue;
        const std::vector<Job*> victim_jobs =
            SplitAmong(session, absl::MakeSpan(gangs).subspan(only_cheaper ? i + 1 : 0), cycle);
        if (victim_jobs.empty() || EndOthersFor(session, cycle, holders, victim_jobs)) continue;
        // The limit on evictions a minute only delays the cheaper victim. A dearer must not go in its place.
        if (cycle.pending.preemption.until != kNever && cycle.pending.preemption.protections.empty()) return;
      }
    }
  }

  const absl::Duration timeout_;
  // A restart or a new conf begins the wait again, which errs on the side of releasing gangs alone.
  mutable absl::btree_map<JobKey, absl::Time> split_since_;
  mutable size_t forget_above_ = 0;
};

}  // namespace

std::unique_ptr<Plugin> MakeDeadlockBreaker(absl::Duration timeout) {
  return std::make_unique<DeadlockBreaker>(timeout);
}

}  // namespace basalt
