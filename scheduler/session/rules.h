#pragma once

#include "scheduler/session/eviction_rules.h"
#include "scheduler/session/policy.h"

namespace basalt {

// How much of the cluster a queue may have, from the strictest to the mildest.
enum class Allowance : uint8_t { kShare, kCeiling, kCapability };

// The plugins' answers, combined across tiers as `hooks.h` describes, with the rules that hold whatever the
// conf. Every order is total.
class Rules {
 public:
  Rules(const Hooks& hooks, SessionView view) : hooks_(hooks), view_(view) {}

  bool Before(const Queue& a, const Queue& b) const;
  bool Before(const Job& a, const Job& b) const;
  bool Before(const Task& a, const Task& b) const;  // Of one job.
  bool QueuesInterlock() const;
  absl::Time InLineSince(const Job& job) const;  // It has a group.

  std::string FaultOf(const Queue& queue) const;  // Empty for a sound one.
  // Whether its queue is first in, first out, and an earlier job has yet to start.
  static bool WaitsInLine(const Job& job) { return job.in_line && *job.queue->line.begin() != &job; }
  Refusal Admit(const Job& job, const Displaceable& displaceable) const;
  Changes HelpsAdmission() const;
  // The most that it may use, even when no other queue wants the room.
  Amount Ceiling(const Queue& queue, const ResourceName& resource) const;
  Amount Share(const Queue& queue, const ResourceName& resource) const;
  Amount FullShare(const Queue& queue, const ResourceName& resource) const;
  // What it may use at present: `kUnlimited`, unless guarantees that others leave idle set a limit.
  Amount Unreserved(const Queue& queue, const ResourceName& resource) const {
    return Unreserved(queue, resource, view_.cluster.capacity()[resource]);
  }
  Amount Unreserved(const Queue& queue, const ResourceName& resource, Amount cluster_size) const;
  // Whether the queue and its ancestors may have `more`. Only `capability` counts pods that are still
  // leaving, at kNow.
  std::string ExplainLimit(const Queue& queue, const ResourceName& resource) const;
  Refusal CheckQuota(const Queue& queue, const Resources& more, Allowance allowance, Horizon horizon) const;

  bool PlacesTogether(const Job& job) const;
  // Whether the job's next tasks must be placed all at once. Held tasks are not placed yet.
  bool AwaitsGang(const Job& job) const { return PlacesTogether(job) && job.MissingWithoutHeld() > 0; }
  bool Starves(const Job& job) const;

  EvictionRules ForEviction(EvictionCause cause) const { return {hooks_, cause, view_}; }
  // Never kNoOpinion. Between equal priorities it is at most kSurplusOnly.
  Eligibility MayPreempt(const Claim& claim, const Task& victim) const;
  bool MayClaim(const Queue& queue, const Resources& wanted) const;
  bool MayReclaim(const Loan& loan) const;

 private:
  const Hooks& hooks_;
  SessionView view_;
};

}  // namespace basalt
