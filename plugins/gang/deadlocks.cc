#include "plugins/gang/deadlocks.h"

#include <algorithm>

#include "absl/container/btree_map.h"
#include "actions/victims/price.h"
#include "actions/victims/search.h"
#include "scheduler/session/action.h"
#include "scheduler/session/holds.h"

namespace basalt {
namespace {

// It has members on nodes, and the pods for the rest of its minimum, which have no room now or soon. One that
// lacks those pods could never start again, so it is no candidate.
bool IsSplit(const Session& session, const Visit& visit) {
  const Job& job = visit.job;
  const bool room_comes = job.count(TaskState::kHeld) > 0 && !job.memory.hold.drains();
  return job.count(TaskState::kBound) > 0 && visit.placeable && !room_comes &&
         session.rules().AwaitsGang(job);
}

class DeadlockTerms final : public EvictionTerms {
 public:
  DeadlockTerms(const Session& session, const Job& job, std::vector<Job*> rivals)
      : EvictionTerms(session, EvictionCause::kSplitGang, /*whole_gangs=*/true),
        rules_(session.rules()),
        queue_(*job.queue),
        rivals_(std::move(rivals)) {}

  const std::vector<Job*>& Rivals() const override { return rivals_; }

  // Nobody would make a pod again that has no controller.
  Eligibility MayTake(const Claim& /*claim*/, const Task& victim) const override {
    return victim.pod.has_controller || victim.tentative() ? Eligibility::kYes : Eligibility::kNo;
  }

  Amount QueueLimit(const ResourceName& resource) const override { return rules_.Ceiling(queue_, resource); }

 private:
  const Rules& rules_;
  const Queue& queue_;
  const std::vector<Job*> rivals_;
};

Price PriceOfEnding(const EvictionRules& rules, const Job& job) {
  Price price;
  for (const Task* task : job.tasks) {
    if (task->state == TaskState::kBound) price += Price::Of(rules, *task);
  }
  return price;
}

// A reservation on the victims' nodes would keep their room from the gang, while it waits for that gang to
// end.
bool EndOthersFor(Session& session, Visit& visit, const std::vector<Job*>& holders,
                  std::vector<Job*> rivals) {
  Transaction transaction(session);
  std::vector<Job*> lifted;
  for (Job* holder : holders) {
    if (!holder->memory.hold.drains()) continue;
    for (Task* task : HeldTasks(session, *holder)) session.Unseat(*task);
    lifted.push_back(holder);
  }
  if (!MakeRoom(session, visit, DeadlockTerms(session, visit.job, std::move(rivals)))) return false;
  transaction.Commit();
  for (Job* holder : lifted) {
    if (holder == &visit.job) continue;
    ReleaseRoom(session, *holder);
    session.Displace(*holder);
  }
  return true;
}

std::vector<Job*> SplitAmong(const Session& session, absl::Span<const std::pair<Price, Visit*>> gangs,
                             const Visit& except) {
  std::vector<Job*> split;
  for (const auto& [price, visit] : gangs) {
    if (visit != &except && IsSplit(session, *visit)) split.push_back(&visit->job);
  }
  return split;
}

class DeadlockBreaker final : public Plugin, public Action {
 public:
  explicit DeadlockBreaker(absl::Duration timeout) : timeout_(timeout) {}

  void Run(Session& session) const override {
    const std::vector<Visit*> overdue = VisitOverdue(session);
    if (overdue.empty()) return;
    // Which of them goes depends on them all, so those that are asleep are woken first.
    if (CountOverdue(session) > std::ssize(overdue)) {
      session.AnnounceNow(kVictimsChanged);
      for (Visit* visit : overdue) visit->LookAgainAt(session.now());
    } else if (overdue.size() > 1) {
      Resolve(session, overdue);
    }
  }

 private:
  // A job that changes is visited, so `split_since_` follows from the visits alone.
  std::vector<Visit*> VisitOverdue(Session& session) const {
    std::vector<Visit*> overdue;
    for (Visit& visit : session.visits()) {
      if (!IsSplit(session, visit)) {
        if (!split_since_.empty()) split_since_.erase(visit.job.key);
        continue;
      }
      const absl::Time due = split_since_.try_emplace(visit.job.key, session.now()).first->second + timeout_;
      if (session.now() < due) {
        visit.LookAgainAt(due);
      } else {
        visit.trigger.changes |= kVictimsChanged | kRoomFreed | kQuotaChanged;
        overdue.push_back(&visit);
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
  static void Resolve(Session& session, const std::vector<Visit*>& overdue) {
    const EvictionRules rules = session.rules().ForEviction(EvictionCause::kSplitGang);
    std::vector<std::pair<Price, Visit*>> gangs;
    gangs.reserve(overdue.size());
    for (Visit* visit : overdue) gangs.emplace_back(PriceOfEnding(rules, visit->job), visit);
    std::ranges::sort(gangs, [](const auto& a, const auto& b) {
      if (a.first < b.first || b.first < a.first) return b.first < a.first;
      return std::tie(a.second->job.group->created, a.second->job.key) <
             std::tie(b.second->job.group->created, b.second->job.key);
    });
    std::vector<Job*> holders;
    for (const auto& [key, job] : session.cluster().jobs()) {
      if (job->memory.hold.drains()) holders.push_back(job.get());
    }
    std::ranges::sort(holders, {}, &Job::key);
    for (const bool only_cheaper : {true, false}) {
      for (size_t i = 0; i < gangs.size(); ++i) {
        Visit& visit = *gangs[i].second;
        if (!IsSplit(session, visit)) continue;
        std::vector<Job*> rivals =
            SplitAmong(session, absl::MakeSpan(gangs).subspan(only_cheaper ? i + 1 : 0), visit);
        if (rivals.empty() || EndOthersFor(session, visit, holders, std::move(rivals))) continue;
        // The limit on evictions a minute only delays the cheaper victim. A dearer must not go in its place.
        if (visit.wait.obstacle.until != kNever && visit.wait.obstacle.protections.empty()) return;
      }
    }
  }

  const absl::Duration timeout_;
  // A restart or a new conf begins the wait again, which errs on the side of leaving gangs alone.
  mutable absl::btree_map<JobKey, absl::Time> split_since_;
  mutable size_t forget_above_ = 0;
};

}  // namespace

std::unique_ptr<Plugin> MakeDeadlockBreaker(absl::Duration timeout) {
  return std::make_unique<DeadlockBreaker>(timeout);
}

}  // namespace basalt
