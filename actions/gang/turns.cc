#include "actions/gang/turns.h"

#include <algorithm>

#include "absl/container/node_hash_map.h"
#include "scheduler/session/opening.h"

namespace basalt {
namespace {

// The queues that have jobs to serve, as a tree of heaps. A turn reorders only the path from its queue to the
// top.
class QueueTurns {
 public:
  QueueTurns(Session& session, Offered offered)
      : session_(session),
        framework_(session.framework()),
        offered_(offered),
        flat_(framework_.QueuesHaveOwnHierarchy()) {}

  void Run(const std::vector<CycleState*>& cycles, absl::FunctionRef<bool(CycleState&)> turn) {
    for (CycleState* cycle : cycles) BranchOf(cycle->job.queue).jobs.push_back(cycle);
    if (offered_ == Offered::kJoinIn) {
      for (const Queue* queue : session_.OfferedQueues()) BranchOf(queue);
    }
    if (top_.children.empty()) return;
    Order(top_);
    while (Serve(top_, turn)) {
      if (flat_ && std::exchange(changed_, false)) std::ranges::make_heap(top_.children, later_branch());
    }
  }

 private:
  // A queue with its jobs, or with the branches below it. Both are heaps.
  struct Branch {
    const Queue& first() const { return children.empty() ? *queue : children.front()->first(); }

    const Queue* queue = nullptr;
    std::vector<Branch*> children;
    std::vector<CycleState*> jobs;
  };
  struct LaterBranch {
    bool operator()(const Branch* a, const Branch* b) const {
      return framework.Before(b->first(), a->first());
    }
    const Framework& framework;
  };
  struct LaterJob {
    bool operator()(const CycleState* a, const CycleState* b) const {
      return framework.Before(b->job, a->job);
    }
    const Framework& framework;
  };
  LaterBranch later_branch() const { return {framework_}; }
  LaterJob later_job() const { return {framework_}; }

  Branch& BranchOf(const Queue* queue) {
    if (queue == nullptr) return top_;
    const auto [entry, is_new] = branches_.try_emplace(queue, Branch{queue});
    Branch& branch = entry->second;
    if (is_new) BranchOf(flat_ ? nullptr : queue->parent).children.push_back(&branch);
    return branch;
  }

  void Order(Branch& branch) {
    for (Branch* child : branch.children) Order(*child);
    std::ranges::make_heap(branch.children, later_branch());
    std::ranges::make_heap(branch.jobs, later_job());
  }

  void Push(Branch& branch, CycleState* cycle) {
    if (cycle == nullptr) return;
    branch.jobs.push_back(cycle);
    std::ranges::push_heap(branch.jobs, later_job());
  }

  // Gives one turn. False if the branch has no more to give.
  bool Serve(Branch& branch, absl::FunctionRef<bool(CycleState&)> turn) {
    if (branch.children.empty()) return ServeJob(branch, turn);
    std::ranges::pop_heap(branch.children, later_branch());
    if (Serve(*branch.children.back(), turn)) {
      std::ranges::push_heap(branch.children, later_branch());
    } else {
      branch.children.pop_back();
    }
    return !branch.children.empty();
  }

  bool ServeJob(Branch& branch, absl::FunctionRef<bool(CycleState&)> turn) {
    if (offered_ == Offered::kJoinIn)
      Push(branch, AddNextOffered(session_, *branch.queue,
                                  branch.jobs.empty() ? nullptr : &branch.jobs.front()->job));
    if (branch.jobs.empty()) return false;
    std::ranges::pop_heap(branch.jobs, later_job());
    CycleState& cycle = *branch.jobs.back();
    branch.jobs.pop_back();
    const auto progress = [&] {
      return std::tuple(session_.cluster().nodes_version(), cycle.job.admitted, cycle.job.inadmissible);
    };
    const auto before = progress();
    if (turn(cycle)) Push(branch, &cycle);
    changed_ = progress() != before;
    Push(branch, AddNextEquivalent(session_, cycle));
    return !branch.jobs.empty() || offered_ == Offered::kJoinIn;
  }

  Session& session_;
  const Framework& framework_;
  const Offered offered_;
  const bool flat_;  // A plugin has a tree of its own, so all queues are ranked anew after a turn that
                     // changes anything.
  bool changed_ = false;
  Branch top_;
  absl::node_hash_map<const Queue*, Branch> branches_;
};

}  // namespace

void TakeTurns(Session& session, const std::vector<CycleState*>& cycles,
               absl::FunctionRef<bool(CycleState&)> turn, Offered offered) {
  QueueTurns(session, offered).Run(cycles, turn);
}

}  // namespace basalt
