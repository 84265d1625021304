// Makes room for starving jobs by evicting others of the same queue.
#include <algorithm>

#include "actions/turns.h"
#include "actions/victims/search.h"
#include "scheduler/session/action.h"
#include "scheduler/session/holds.h"

namespace basalt {
namespace {

class PreemptionTerms final : public EvictionTerms {
 public:
  PreemptionTerms(const Session& session, const Job& job, bool whole_gangs)
      : EvictionTerms(session, EvictionCause::kPreempt, whole_gangs),
        rules_(session.rules()),
        queue_(*job.queue),
        priority_(job.priority),
        used_before_(queue_.allocated()) {
    for (const auto& [priority, band] : queue_.bands) {
      if (priority > job.priority) break;
      // Equals give up only their surplus.
      const auto& jobs = priority < job.priority ? band.seated : band.elastic;
      rivals_.insert(rivals_.end(), jobs.begin(), jobs.end());
    }
  }

  const std::vector<Job*>& Rivals() const override { return rivals_; }

  Eligibility MayTake(const Claim& claim, const Task& victim) const override {
    return rules_.MayPreempt(claim, victim);
  }

  // A queue that has borrowed may swap its jobs, but not borrow more by evicting.
  Amount QueueLimit(const ResourceName& resource) const override {
    return std::min(queue_.info.capability[resource],
                    std::max(rules_.Share(queue_, resource), used_before_[resource]));
  }

  Displaceable Overridden(const Queue& /*level*/) const override {
    Displaceable lower;
    for (const auto& [priority, band] : queue_.bands) {
      if (priority >= priority_) break;
      lower.firm += band.demand.firm.total();
      lower.promised += band.demand.kept.total();
    }
    return lower;
  }

 private:
  const Rules& rules_;
  const Queue& queue_;
  const int32_t priority_;
  const Resources used_before_;
  std::vector<Job*> rivals_;
};

class Preempt : public Action {
 public:
  explicit Preempt(Arguments& arguments) : whole_gangs_(arguments.Bool("allowWholeBundle", true)) {
    // These trade the quality of Volcano's search for time. This one always looks at every node.
    for (const char* key : {"predicateErrorCacheEnable", "enableTopologyAwarePreemption",
                            "topologyAwarePreemptWorkerNum", "minCandidateNodesPercentage",
                            "minCandidateNodesAbsolute", "maxCandidateNodesAbsolute", "maxDomains"}) {
      arguments.Accept(key);
    }
  }

  void Run(Session& session) const override {
    const auto starves = [&session](const Visit* visit) {
      return visit->job.count(TaskState::kWaiting) > 0 && session.rules().Starves(visit->job);
    };
    std::vector<Visit*> starving = session.Contenders();
    std::erase_if(starving,
                  [&](const Visit* visit) { return !visit->job.memory.hold.drains() && !starves(visit); });
    TakeTurns(session, starving, [&](Visit& visit) {
      const auto preempt = [&] {
        return starves(&visit) && MakeRoom(session, visit, PreemptionTerms(session, visit.job, whole_gangs_));
      };
      return WithoutReservation(session, visit.job, preempt) && starves(&visit);
    });
  }

  void AddDisplaceable(const Session& session, const Job& job, Displaceable& total) const override {
    if (!job.may_preempt || session.EvictionsPermittedAt(1) == kNever) return;
    for (const auto& [priority, band] : job.queue->bands) {
      if (priority > job.priority) break;
      total.surplus += band.allocated.total().Excess(band.demand.firm.total());
      if (priority == job.priority) break;
      total.firm += band.demand.firm.total();
      total.promised += band.demand.promised.total();
    }
  }

 private:
  bool whole_gangs_;
};

// Volcano's gang-aware variant. The search is that anyway.
struct GangPreempt final : Preempt {
  using Preempt::Preempt;
};

BASALT_REGISTER_ACTION("preempt", Preempt);
BASALT_REGISTER_ACTION("gangpreempt", GangPreempt);

}  // namespace
}  // namespace basalt
