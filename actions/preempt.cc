// Evicts jobs for the starving jobs of the same queue.
#include <algorithm>

#include "actions/gang/turns.h"
#include "actions/victims/bounds.h"
#include "actions/victims/pool.h"
#include "actions/victims/search.h"
#include "scheduler/session/action.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

class PreemptPolicy final : public VictimPolicy {
 public:
  PreemptPolicy(const Session& session, const Job& job, bool whole_gangs)
      : VictimPolicy(session, EvictionCause::kPreempt, whole_gangs),
        framework_(session.framework()),
        queue_(*job.queue),
        priority_(job.priority),
        used_before_(queue_.allocated()) {
    for (const auto& [priority, bucket] : queue_.buckets) {
      if (priority > job.priority) break;
      // Equals give up only their elastic pods.
      const auto& jobs = priority < job.priority ? bucket.assigned : bucket.elastic;
      AddGroup({&jobs, &queue_, bucket.allocated[ResourceName::Pods()]});
    }
  }

  Eligibility MayTake(const Preemptor& preemptor, const Task& victim) const override {
    return framework_.MayPreempt(preemptor, victim);
  }

  Verdict WhyIneligible(const Preemptor& preemptor, const Task& victim) const override {
    if (victim.job->priority < priority_) return VictimPolicy::WhyIneligible(preemptor, victim);
    return Verdict::Deny(victim.job->priority > priority_ ? "of a higher priority" : "of the same priority",
                         ReasonCode::kPriority);
  }

  // A queue that has borrowed may swap its jobs, but not borrow more by evicting.
  Amount QueueLimit(const ResourceName& resource) const override {
    return std::min(queue_.info.capability[resource],
                    std::max(framework_.Deserved(queue_, resource), used_before_[resource]));
  }

  Preemptible Overridden(const Queue& /*level*/) const override {
    Preemptible lower;
    for (const auto& [priority, bucket] : queue_.buckets) {
      if (priority >= priority_) break;
      lower.within_minimum += bucket.demand.within_minimum.total();
      lower.inqueue += bucket.demand.kept.total();
    }
    return lower;
  }

 private:
  const Framework& framework_;
  const Queue& queue_;
  const int32_t priority_;
  const Resources used_before_;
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

  Traits traits() const override { return {.evicts = EvictionCause::kPreempt}; }

  void JudgeVictims(const Session& session, const Preemptor& preemptor, absl::Span<Job* const> jobs,
                    OnProtected report) const override {
    ReportProtected(PreemptPolicy(session, preemptor.job, whole_gangs_), preemptor, jobs, report);
  }

  void Run(Session& session) const override {
    const auto starves = [&session](const CycleState* cycle) {
      return cycle->job.count(TaskState::kWaiting) > 0 && session.framework().Starves(cycle->job);
    };
    std::vector<CycleState*> starving = session.SchedulableJobs();
    std::erase_if(starving, [&](const CycleState* cycle) {
      return !cycle->job.persisted.reservation.drains() && !starves(cycle);
    });
    VictimIndex index(session);
    TakeTurns(session, starving, [&](CycleState& cycle) {
      const auto preempt = [&] {
        return starves(&cycle) && FindVictims(index, cycle, PreemptPolicy(session, cycle.job, whole_gangs_));
      };
      return WithoutDrain(session, cycle.job, preempt) && starves(&cycle);
    });
  }

  bool MayFindVictims(const Session& session, const Job& job) const override {
    return bounds_.MayPreempt(session, job);
  }

  void AddPreemptible(const Session& session, const Job& job, Preemptible& total) const override {
    if (!job.may_preempt || session.EvictionsPermittedAt(1) == kNever) return;
    for (const auto& [priority, bucket] : job.queue->buckets) {
      if (priority > job.priority) break;
      total.elastic += bucket.allocated.total().Excess(bucket.demand.within_minimum.total());
      if (priority == job.priority) break;
      total.within_minimum += bucket.demand.within_minimum.total();
      total.inqueue += bucket.demand.inqueue.total();
    }
  }

 private:
  bool whole_gangs_;
  mutable PreemptionBounds bounds_;
};

// Volcano's gang-aware variant, which never leaves half a gang.
struct GangPreempt final : Preempt {
  using Preempt::Preempt;

  Traits traits() const override { return {.evicts = EvictionCause::kPreempt, .keeps_gangs = true}; }
};

BASALT_REGISTER_ACTION("preempt", Preempt);
BASALT_REGISTER_ACTION("gangpreempt", GangPreempt);

}  // namespace
}  // namespace basalt
