// Gives a queue its share back, by evicting from queues that have more than theirs.
//
// The claimant's queue never ends above its share, so nothing can be reclaimed from it in return, and each
// eviction lowers what some queue has in excess: it cannot loop.
#include <algorithm>

#include "actions/turns.h"
#include "actions/victims/search.h"
#include "scheduler/session/action.h"
#include "scheduler/session/holds.h"

namespace basalt {
namespace {

bool Reclaims(const Session& session) { return !session.policy().hooks().reclaim_rules.empty(); }

// A gang claims as a whole, so a launcher with no GPU may come along with its workers.
bool ClaimsAsGang(const Rules& rules, const Job& job) {
  return rules.PlacesTogether(job) && job.Missing() > 0;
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
        queue_(*job.queue),
        as_gang_(ClaimsAsGang(rules_, job)) {
    const Resources nothing;
    for (const Queue* queue : LendersTo(session.cluster(), job)) {
      if (!rules_.MayReclaim({queue_, nothing, *queue, nothing, job.waiting.total(), /*is_held=*/true}))
        continue;
      for (const auto& [priority, band] : queue->bands) {
        rivals_.insert(rivals_.end(), band.seated.begin(), band.seated.end());
      }
    }
  }

  const std::vector<Job*>& Rivals() const override { return rivals_; }

  Eligibility MayTake(const Claim& /*claim*/, const Task& /*victim*/) const override {
    return Eligibility::kYes;
  }

  bool MayTakeFor(const Claim& claim, const Job& rival, const Task* single,
                  const Resources& relief) const override {
    if (!as_gang_ && !rules_.MayClaim(queue_, claim.task.requests())) return false;
    const Resources& loss = single != nullptr ? single->requests() : rival.allocated.total();
    const bool is_held =
        single != nullptr ? single->state == TaskState::kHeld : rival.count(TaskState::kHeld) > 0;
    return rules_.MayReclaim({queue_, claim.unseated, *rival.queue, loss, relief, is_held});
  }

  Amount QueueLimit(const ResourceName& resource) const override { return rules_.Share(queue_, resource); }

  // A share comes before what other queues' jobs have or keep under a common parent.
  Displaceable Overridden(const Queue& level) const override {
    return {.firm = level.demand.firm.total().Excess(queue_.demand.firm.total()),
            .promised = level.demand.kept.total().Excess(queue_.demand.kept.total())};
  }

 private:
  const Rules& rules_;
  const Queue& queue_;
  const bool as_gang_;
  std::vector<Job*> rivals_;
};

class Reclaim : public Action {
 public:
  explicit Reclaim(Arguments& arguments) : whole_gangs_(arguments.Bool("allowWholeBundle", true)) {
    arguments.Accept("predicateErrorCacheEnable");
    arguments.Accept("maxDomains");
  }

  void Run(Session& session) const override {
    if (!Reclaims(session)) return;
    std::vector<Visit*> waiting = session.Contenders();
    std::erase_if(waiting, [](const Visit* visit) {
      return visit->job.count(TaskState::kWaiting) == 0 && !visit->job.memory.hold.drains();
    });
    TakeTurns(session, waiting, [&](Visit& visit) {
      return WithoutReservation(session, visit.job, [&] { return TakeTurn(session, visit); }) &&
             visit.job.count(TaskState::kWaiting) > 0;
    });
  }

  // The job's pods may not exist yet, so its queue's share does not show what it would be given.
  void AddDisplaceable(const Session& session, const Job& job, Displaceable& total) const override {
    if (!Reclaims(session) || !job.may_preempt || session.EvictionsPermittedAt(1) == kNever) return;
    if (!session.rules().MayClaim(*job.queue, *job.spec().min_resources)) return;
    const Resources has = job.queue->allocated();
    const Resources claims = has + job.queue->demand.promised.total();
    Resources owed;
    const auto too_much =
        job.spec().min_resources->FindFirst([&](const ResourceName& resource, Amount amount) {
          const Amount share = session.rules().FullShare(*job.queue, resource);
          owed.Set(resource, share - has[resource]);
          return SaturatingAdd(claims[resource], amount) > share;
        });
    if (too_much) return;
    Resources lent;
    for (const Queue* queue : LendersTo(session.cluster(), job)) {
      if (queue->children.empty()) lent += queue->allocated();
    }
    total.surplus += owed.Min(lent);
  }

 private:
  bool TakeTurn(Session& session, Visit& visit) const {
    const Job& job = visit.job;
    if (LendersTo(session.cluster(), job).empty()) return false;
    visit.trigger.changes |= kQuotaChanged | kRoomFreed | kDemandGrew;
    const Rules& rules = session.rules();
    // An ancestor's limit is no bar: the queues beside this one may be what fills it.
    const auto over_share = [&](const ResourceName& resource, Amount amount) {
      return SaturatingAdd(job.queue->usage.Taken(resource, Horizon::kSoon), amount) >
             rules.Share(*job.queue, resource);
    };
    const bool has_share = std::ranges::any_of(visit.tasks, [&](const Task* task) {
      return task->state == TaskState::kWaiting && !task->requests().FindFirst(over_share);
    });
    if (!has_share || !rules.MayClaim(*job.queue, job.allocated.total() + job.waiting.total())) return false;
    visit.trigger.changes |= kTaskSeated;
    ReclaimTerms terms(session, job, whole_gangs_);
    return !terms.Rivals().empty() && MakeRoom(session, visit, std::move(terms));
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
