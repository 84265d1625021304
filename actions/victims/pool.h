#pragma once

#include <deque>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/types/span.h"
#include "actions/victims/cost.h"
#include "actions/victims/index.h"
#include "actions/victims/policy.h"
#include "scheduler/session/action.h"

namespace basalt {

// Splits the cost of evicting a job whole between as many tasks like this one as would then fit, up to
// `tasks`.
struct Amortisation {
  VictimCost Of(const Resources& allocated, VictimCost whole) const;

  Resources requests;
  int32_t tasks = 1;
};

// A job with tasks that may go.
class VictimJob {
 public:
  VictimJob(Job& job, const EvictionRules& rules, const Amortisation& amortisation, bool may_go_whole)
      : job_(job), rules_(rules), amortisation_(amortisation), may_go_whole_(may_go_whole) {}

  Job& job() const { return job_; }
  bool may_go_whole() const { return may_go_whole_; }
  // The amortised cost of all the tasks that it still has assigned.
  VictimCost WholeCost() const;
  // Of the other assigned tasks of this one's sub-group.
  VictimCost CostOfPeers(const Task& task) const;
  VictimCost Amortised(const Resources& allocated, const VictimCost& whole) const {
    return amortisation_.Of(allocated, whole);
  }

 private:
  Job& job_;
  const EvictionRules& rules_;
  const Amortisation& amortisation_;
  bool may_go_whole_;

  mutable int32_t costed_when_assigned_ = -1;
  mutable VictimCost whole_cost_;
};

// A task that could go when the search began.
struct Candidate {
  Task* task = nullptr;
  const VictimJob* victim_job = nullptr;
  VictimCost cost;
  bool only_if_elastic = false;  // It goes alone only while its gang can spare it.
};

// The tasks of one job that the search may take.
struct JobCandidates {
  absl::InlinedVector<Candidate, 8> candidates;
  bool may_go_whole = false;
};

// `on_protected` hears of each other assigned task. `is_veto` is false where the policy does not reach it at
// all.
JobCandidates FindCandidates(
    const VictimPolicy& policy, const Preemptor& preemptor, const Job& job,
    absl::FunctionRef<void(const Task& task, const Verdict& why, bool is_veto)> on_protected);

// What `Action::JudgeVictims` asks for, by the rules of the search itself.
void ReportProtected(const VictimPolicy& policy, const Preemptor& preemptor, absl::Span<Job* const> jobs,
                     Action::OnProtected report);

// Who may be evicted for one preemptor, and why others may not. With an index it reads a job only once that
// is asked for, and otherwise all at once. In every list a job's tasks are next to each other.
class VictimPool {
 public:
  VictimPool(VictimIndex& index, const VictimPolicy& policy, const Preemptor& preemptor);

  VictimIndex& index() const { return index_; }
  const VictimPolicy& policy() const { return policy_; }

  // Of the jobs that it has read.
  bool empty() const { return candidates_.empty(); }
  const std::deque<Candidate>& candidates() const { return candidates_; }

  const std::vector<const Candidate*>& Of(Job& job);
  const std::vector<const Candidate*>& On(const Node& node);
  std::vector<const Candidate*> In(const Queue* queue);  // Null for the whole cluster.

  // Whether evicting some job whole could free resources for more than one such task.
  bool AnyWholeFitsTwice(const Resources& requests) const;

  // The vetoes that the index does not have. It has no text.
  const PreemptionFailure& protections() const { return protections_; }

  Amortisation amortisation;

 private:
  struct OnNode {
    std::vector<const Candidate*> candidates;
    bool complete = false;
  };

  VictimIndex& index_;
  const VictimPolicy& policy_;
  // The preemptor, as it was when the search began.
  const Job& job_;
  const Task& task_;
  const Resources goal_;

  std::deque<VictimJob> victim_jobs_;
  std::deque<Candidate> candidates_;
  absl::node_hash_map<const Job*, std::vector<const Candidate*>> by_job_;
  absl::node_hash_map<const Node*, OnNode> by_node_;

  PreemptionFailure protections_;
};

}  // namespace basalt
