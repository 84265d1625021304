#pragma once

#include <string>
#include <vector>

#include "scheduler/session/session.h"

namespace basalt {

// An action's terms for one job's attempt to make room. The vetoes and the gang rule hold whatever they say.
class EvictionTerms {
 public:
  virtual ~EvictionTerms() = default;

  // The action's name, for events and metrics.
  virtual std::string Cause() const = 0;
  // The jobs that may have tasks to give, in any order.
  virtual const std::vector<Job*>& Rivals() const = 0;
  // Never kNoOpinion. As for `PreemptionRule`, the answer may only get stricter as victims are taken.
  virtual Eligibility MayTake(const Claim& claim, const Task& victim) const = 0;
  // The most that the claimant's queue may have once the victims have gone.
  virtual Amount QueueLimit(ResourceName resource) const = 0;
};

}  // namespace basalt
