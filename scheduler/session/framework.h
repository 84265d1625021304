#pragma once

#include "scheduler/session/conf/profile.h"
#include "scheduler/session/eviction_rules.h"

namespace basalt {

// What can lift any refusal of admission.
inline constexpr ClusterEvents kHelpsAdmission =
    kQuotaChanged | kResourcesFreed | kNodesChanged | kVictimsChanged;

// How much of the cluster a queue may have, from the strictest to the mildest.
enum class QuotaLevel : uint8_t { kDeserved, kRealCapability, kCapability };

inline Refusal OverQueueLimit(const char* text, const ResourceName& resource) {
  return {.text = text, .resource = resource, .eviction_helps = true, .code = ReasonCode::kQueueLimit};
}

// The plugins' answers, combined across tiers as `hooks.h` describes, with the rules that hold whatever the
// conf. Every order is total.
class Framework {
 public:
  Framework(const Hooks& hooks, SessionView view) : hooks_(hooks), view_(view) {}

  bool Before(const Queue& a, const Queue& b) const;
  bool Before(const Job& a, const Job& b) const;
  bool Before(const Task& a, const Task& b) const;  // Of one job.
  // Whether serving a queue can reorder others in ways that `Queue::parent` does not show.
  bool QueuesHaveOwnHierarchy() const;
  absl::Time QueuedSince(const Job& job) const;  // It has a group.

  std::string FaultOf(const Queue& queue) const;
  std::string FaultOf(const Job& job) const;  // It has a group.  // Empty for a sound one.
  // The first plugin's refusal. If there is none, the first answer that has a code.
  Refusal Gate(const Job& job, JobHook::Stage stage) const;
  Refusal GateEviction(const Job& job) const;  // The first plugin's refusal.

  Refusal Admit(const Job& job, const Preemptible& preemptible) const;

  // The most that it may use, even when no other queue wants the resources.
  Amount RealCapability(const Queue& queue, const ResourceName& resource) const;
  Amount Deserved(const Queue& queue, const ResourceName& resource) const;
  Amount UncappedDeserved(const Queue& queue, const ResourceName& resource) const;
  // What it may use at present: `kUnlimited`, unless guarantees that others leave idle set a limit.
  Amount Unreserved(const Queue& queue, const ResourceName& resource) const {
    return Unreserved(queue, resource, view_.cluster.capacity()[resource]);
  }
  Amount Unreserved(const Queue& queue, const ResourceName& resource, Amount cluster_size) const;
  std::string ExplainLimit(const Queue& queue, const ResourceName& resource) const;
  // Whether the queue and its ancestors may have `more`. Only `capability` counts pods that are still
  // releasing, at kNow.
  Refusal CheckQuota(const Queue& queue, const Resources& more, QuotaLevel quota_level,
                     Horizon horizon) const;

  bool PlacesTogether(const Job& job) const;
  Symbol DomainOf(const Node& node) const;
  // Whether the job's next tasks must be placed all at once. Pipelined tasks are not placed yet.
  bool AwaitsGang(const Job& job) const { return PlacesTogether(job) && job.MissingWithoutPipelined() > 0; }
  bool Starves(const Job& job) const;

  EvictionRules ForEviction(EvictionCause cause) const { return {hooks_, cause, view_}; }
  int32_t DisruptionsAllowed(const Task& victim) const;
  // Never kNoOpinion. Between equal priorities it is at most kElasticOnly.
  Eligibility MayPreempt(const Preemptor& preemptor, const Task& victim) const;
  bool MayClaim(const Queue& queue, const Resources& wanted) const;
  bool MayReclaim(const ReclaimRequest& reclaim) const;

 private:
  const Hooks& hooks_;
  SessionView view_;
};

}  // namespace basalt
