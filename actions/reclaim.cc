// Gives a queue its share back, by evicting from queues that have more than theirs.
//
// The claimant's queue never ends above its share, so nothing can be reclaimed from it in return, and each
// eviction lowers what some queue has in excess: it cannot loop.
#include <algorithm>

#include "actions/turns.h"
#include "actions/victims/search.h"
#include "scheduler/session/action.h"

namespace basalt {
namespace {

bool OverShare(const Rules& rules, const Queue& queue, const Resources& in) {
  return in
      .FindFirst([&](ResourceName resource, Amount /*amount*/) {
        return queue.usage.Taken(resource, Horizon::kSoon) > rules.Share(queue, resource);
      })
      .has_value();
}

std::vector<const Queue*> LendersTo(const Cluster& cluster, const Job& job) {
  std::vector<const Queue*> queues;
  for (const auto& [name, queue] : cluster.queues()) {
    if (queue.get() != job.queue && queue->info.reclaimable) queues.push_back(queue.get());
  }
  return queues;
}

class ReclaimTerms final : public EvictionTerms {
 public:
  ReclaimTerms(const Session& session, const Job& job, bool whole_gangs)
      : EvictionTerms(session, EvictionCause::kReclaim, whole_gangs),
        rules_(session.rules()),
        queue_(*job.queue) {
    for (const Queue* queue : LendersTo(session.cluster(), job)) {
      if (!OverShare(rules_, *queue, job.waiting.total())) continue;
      for (const auto& [priority, band] : queue->bands) {
        rivals_.insert(rivals_.end(), band.seated.begin(), band.seated.end());
      }
    }
  }

  const std::vector<Job*>& Rivals() const override { return rivals_; }

  Eligibility MayTake(const Claim& /*claim*/, const Task& /*victim*/) const override {
    return Eligibility::kYes;
  }

  bool MayTakeFor(const Job& rival, const Resources& relief) const override {
    return OverShare(rules_, *rival.queue, relief);
  }

  Amount QueueLimit(ResourceName resource) const override { return rules_.Share(queue_, resource); }

 private:
  const Rules& rules_;
  const Queue& queue_;
  std::vector<Job*> rivals_;
};

class Reclaim : public Action {
 public:
  explicit Reclaim(Arguments& arguments) : whole_gangs_(arguments.Bool("allowWholeBundle", true)) {
    arguments.Accept("predicateErrorCacheEnable");
    arguments.Accept("maxDomains");
  }

  void Run(Session& session) const override {
    if (!session.policy().hooks().reclaims) return;
    std::vector<Visit*> waiting = session.Contenders();
    std::erase_if(waiting, [&session](const Visit* visit) {
      return visit->job.count(TaskState::kWaiting) == 0 || LendersTo(session.cluster(), visit->job).empty();
    });
    TakeTurns(session, waiting, [&](Visit& visit) { return TakeTurn(session, visit); });
  }

  // The job's pods may not exist yet, so its queue's share does not show what it would be given.
  void AddDisplaceable(const Session& session, const Job& job, Displaceable& total) const override {
    if (!session.policy().hooks().reclaims || !job.may_preempt || session.EvictionsPermittedAt(1) == kNever) {
      return;
    }
    const Resources has = job.queue->allocated();
    const Resources claims = has + job.queue->demand.promised.total();
    Resources owed;
    const auto too_much = job.spec().min_resources->FindFirst([&](ResourceName resource, Amount amount) {
      const Amount share = session.rules().FullShare(*job.queue, resource);
      owed.Set(resource, share - has[resource]);
      return SaturatingAdd(claims[resource], amount) > share;
    });
    if (too_much) return;
    Resources lent;
    for (const Queue* queue : LendersTo(session.cluster(), job)) lent += queue->allocated();
    total.surplus += owed.Min(lent);
  }

 private:
  bool TakeTurn(Session& session, Visit& visit) const {
    const Job& job = visit.job;
    visit.trigger.changes |= kQuotaChanged | kRoomFreed | kDemandGrew;
    const bool has_share = std::ranges::any_of(visit.tasks, [&](const Task* task) {
      return task->state == TaskState::kWaiting &&
             !session.rules().CheckQuota(*job.queue, task->requests(), Allowance::kShare, Horizon::kSoon);
    });
    if (!has_share) return false;
    visit.trigger.changes |= kTaskSeated;
    const ReclaimTerms terms(session, job, whole_gangs_);
    return !terms.Rivals().empty() && MakeRoom(session, visit, terms) && job.count(TaskState::kWaiting) > 0;
  }

  bool whole_gangs_;
};

// Volcano's gang-aware variant. The search is that anyway.
struct GangReclaim final : Reclaim {
  using Reclaim::Reclaim;
};

BASALT_REGISTER_ACTION("reclaim", Reclaim);
BASALT_REGISTER_ACTION("gangreclaim", GangReclaim);

}  // namespace
}  // namespace basalt
