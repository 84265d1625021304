#pragma once

#include <deque>
#include <vector>

#include "absl/types/span.h"
#include "actions/victims/cost.h"
#include "actions/victims/policy.h"
#include "scheduler/session/action.h"

namespace basalt {

// A job with tasks that may go.
class VictimJob {
 public:
  VictimJob(Job& job, const EvictionRules& rules, bool may_go_whole)
      : job_(job), rules_(rules), may_go_whole_(may_go_whole) {}

  Job& job() const { return job_; }
  bool may_go_whole() const { return may_go_whole_; }
  // The cost of all the tasks that it still has assigned, with the cost split as `Amortise` last said.
  VictimCost WholeCost() const;
  VictimCost Amortised(VictimCost whole) const;

  // Splits the cost of evicting it whole between as many such tasks as would then fit, up to
  // `wanted`. True if that is more than one.
  bool Amortise(const Resources& requests, int32_t wanted);

 private:
  Job& job_;
  const EvictionRules& rules_;
  bool may_go_whole_;
  int32_t shared_by_ = 1;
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

// Who may be evicted for one preemptor, and why others may not. In every list a job's tasks are next to each
// other.
class VictimPool {
 public:
  VictimPool(const Session& session, const VictimPolicy& policy, const Preemptor& preemptor);

  bool empty() const { return candidates_.empty(); }
  absl::Span<const Candidate* const> On(const Node& node) const { return by_node_[node.index]; }
  std::vector<const Candidate*> In(const Queue* queue) const;  // Null for the whole cluster.

  // For every victim job that may go whole. True if it lowers a cost.
  bool Amortise(const Resources& requests, int32_t wanted);

  // It has no text.
  const PreemptionFailure& protections() const { return protections_; }

 private:
  void Consider(const VictimPolicy& policy, const Preemptor& preemptor, Job& job);
  void NoteProtection(const Verdict& verdict);

  std::deque<VictimJob> victim_jobs_;
  std::deque<Candidate> candidates_;
  std::vector<std::vector<const Candidate*>> by_node_;
  PreemptionFailure protections_;
};

}  // namespace basalt
