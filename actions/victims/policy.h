#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

#include "scheduler/session/session.h"

namespace basalt {

struct ChosenBundle;

// A set of jobs that outlives the action's searches, such as those of one priority in one queue.
struct VictimGroup {
  const absl::flat_hash_set<Job*>* jobs = nullptr;
  const Queue* queue = nullptr;  // Null if they are of several.
  Amount pods = 0;               // About how many of their tasks are assigned.
};

// Whom an action lets one job evict. The vetoes and the gang rule apply on top of that.
class VictimPolicy {
 public:
  VictimPolicy(const Session& session, EvictionCause cause, bool whole_gangs)
      : whole_gangs_(whole_gangs), eviction_rules_(session.framework().ForEviction(cause)) {}
  virtual ~VictimPolicy() = default;

  const EvictionRules& rules() const { return eviction_rules_; }
  // The vetoes.
  Verdict MayEvict(const Job& preemptor, const Task& victim) const {
    const Verdict verdict = rules().MayEvict(preemptor, victim);
    return overlooks_delays_ && verdict.until != kNever ? Verdict::Allow() : verdict;
  }
  // For a trial of what could be done once the vetoes that end by themselves have ended.
  void OverlookDelays() { overlooks_delays_ = true; }
  bool overlooks_delays() const { return overlooks_delays_; }
  bool MayGoWhole(const Job& job) const {
    return whole_gangs_ && rules().KeepsGangs() && rules().MayGoWhole(job);
  }

  // The jobs that may have tasks to give.
  const std::vector<VictimGroup>& groups() const { return groups_; }
  bool Covers(Job& job) const {
    if (groups_.empty() || job.queue == nullptr) return false;
    const auto of_queue = groups_.front().queue == nullptr
                              ? std::ranges::subrange(groups_)
                              : std::ranges::equal_range(groups_, job.queue->name(), {},
                                                         [](const VictimGroup& group) -> const Symbol& {
                                                           return group.queue->name();
                                                         });
    return std::ranges::any_of(of_queue,
                               [&job](const VictimGroup& group) { return group.jobs->contains(&job); });
  }
  // Never kNoOpinion. As for `PreemptionRule`, the answer may only get stricter as victims are taken.
  virtual Eligibility MayTake(const Preemptor& preemptor, const Task& victim) const = 0;
  // Why `MayTake` gives less than kYes, or why `groups` leaves the victim's job out.
  virtual Verdict WhyIneligible(const Preemptor& /*preemptor*/, const Task& /*victim*/) const {
    return Verdict::Deny("not eligible");
  }

  // Whether one of the victim job's tasks, or with null all of them, may go for the sake of `freed`, the part
  // of their resources that the preemptor lacks.
  virtual bool MayTakeFor(const Preemptor& /*preemptor*/, const Job& /*victim_job*/, const Task* /*single*/,
                          const Resources& /*freed*/) const {
    return true;
  }
  // The last word on an attempt, whose victims and tasks have moved. A refusal completes "Eviction: ...".
  virtual Refusal Judge(const std::vector<ChosenBundle>& /*selection*/) const { return {}; }

  // The most that the preemptor's queue may have once the victims have gone.
  virtual Amount QueueLimit(const ResourceName& resource) const = 0;
  // For what a node charges beyond the requests.
  virtual QuotaLevel quota_level() const { return QuotaLevel::kRealCapability; }
  // What other jobs have or keep under the limit of `level`, and the preemptor need not leave to them.
  virtual Preemptible Overridden(const Queue& /*level*/) const { return {}; }

 protected:
  // In the order of the queues' names, or just one group with no queue.
  void AddGroup(VictimGroup group) {
    if (!group.jobs->empty()) groups_.push_back(group);
  }

 private:
  std::vector<VictimGroup> groups_;
  bool whole_gangs_;
  bool overlooks_delays_ = false;
  EvictionRules eviction_rules_;
};

}  // namespace basalt
