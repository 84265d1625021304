#pragma once

#include <vector>

#include "scheduler/session/session.h"

namespace basalt {

// An action's terms for one job's attempt to make room. The vetoes and the gang rule hold whatever they say.
class EvictionTerms {
 public:
  EvictionTerms(const Session& session, EvictionCause cause, bool whole_gangs)
      : whole_gangs_(whole_gangs), eviction_rules_(session.rules().ForEviction(cause)) {}
  virtual ~EvictionTerms() = default;

  const EvictionRules& rules() const { return eviction_rules_; }
  // The vetoes.
  Verdict MayEvict(const Job& claimant, const Task& victim) const {
    const Verdict verdict = rules().MayEvict(claimant, victim);
    return overlooks_delays_ && verdict.until != kNever ? Verdict::Allow() : verdict;
  }
  // For a trial of what could be done once the vetoes that end by themselves have ended.
  void OverlookDelays() { overlooks_delays_ = true; }
  bool MayGoWhole(const Job& job) const {
    return whole_gangs_ && rules().KeepsGangs() && rules().MayGoWhole(job);
  }

  // The jobs that may have tasks to give, in any order.
  virtual const std::vector<Job*>& Rivals() const = 0;
  // Never kNoOpinion. As for `PreemptionRule`, the answer may only get stricter as victims are taken.
  virtual Eligibility MayTake(const Claim& claim, const Task& victim) const = 0;
  // Whether one of the rival's tasks, or with null all of them, may go for the sake of `relief`, the part of
  // their room that the claimant lacks.
  virtual bool MayTakeFor(const Claim& /*claim*/, const Job& /*rival*/, const Task* /*single*/,
                          const Resources& /*relief*/) const {
    return true;
  }
  // The most that the claimant's queue may have once the victims have gone.
  virtual Amount QueueLimit(const ResourceName& resource) const = 0;
  // What other jobs have or keep under the limit of `level`, and the claimant need not leave to them.
  virtual Displaceable Overridden(const Queue& /*level*/) const { return {}; }

 private:
  bool whole_gangs_;
  bool overlooks_delays_ = false;
  EvictionRules eviction_rules_;
};

}  // namespace basalt
