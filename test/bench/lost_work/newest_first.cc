// The baseline, as Kueue chooses victims. Jobs are served in order, and one that does not fit takes victims
// from the whole cluster, the lowest priority and then the latest start first, until it does. Then each that
// is not needed is put back, in reverse. It shares nothing with Basalt's own search, and relies on victims
// going at once.
#include <algorithm>
#include <ranges>
#include <tuple>

#include "actions/gang/turns.h"
#include "scheduler/session/action.h"
#include "scheduler/session/reservations/pending_evictions.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt::bench {
namespace {

bool AssignAll(Session& session, const Job& job, Horizon horizon) {
  Transaction transaction(session);
  for (Task* task : job.tasks) {
    Node* node = session.ChooseNode(*task, horizon).node;
    if (node == nullptr) return false;
    session.Move(*task, horizon == Horizon::kNow ? TaskState::kAllocated : TaskState::kPipelined, node);
  }
  transaction.Commit();
  return true;
}

bool WouldFit(Session& session, const Job& job) {
  const Transaction trial(session);
  return AssignAll(session, job, Horizon::kSoon);
}

void MoveAll(Session& session, const Job& job, TaskState state) {
  for (Task* task : job.tasks) session.Move(*task, state, task->node);
}

std::vector<Job*> VictimOrder(const Job& preemptor) {
  std::vector<Job*> jobs;
  for (const auto& [priority, bucket] : preemptor.queue->buckets) {
    if (priority < preemptor.priority)
      jobs.insert(jobs.end(), bucket.assigned.begin(), bucket.assigned.end());
  }
  std::ranges::sort(jobs, std::greater(), [](const Job* job) {
    return std::tuple(-job->priority, job->tasks.front()->first_ran(), job->key.name.view());
  });
  return jobs;
}

bool Preempt(Session& session, Job& job) {
  Transaction transaction(session);
  std::vector<Job*> taken;
  for (Job* victim : VictimOrder(job)) {
    MoveAll(session, *taken.emplace_back(victim), TaskState::kReleasing);
    if (WouldFit(session, job)) break;
  }
  if (taken.empty() || !WouldFit(session, job)) return false;

  std::vector<Task*> victims;
  for (Job* victim : std::views::reverse(taken)) {
    MoveAll(session, *victim, TaskState::kBound);
    if (WouldFit(session, job)) continue;
    MoveAll(session, *victim, TaskState::kReleasing);
    victims.insert(victims.end(), victim->tasks.begin(), victim->tasks.end());
    session.Requeue(*victim);
  }
  AssignAll(session, job, Horizon::kSoon);
  transaction.Commit();
  BeginEviction(session, job, victims, EvictionCause::kPreempt);
  return true;
}

class NewestFirst final : public Action {
 public:
  void Run(Session& session) const override {
    // Victims queue again at once, so the rest of the line waits for the next session, when they are in it.
    bool interrupted = false;
    TakeTurns(session, session.SchedulableJobs(), [&](CycleState& cycle) {
      if (cycle.job.assigned() > 0) return false;
      if (interrupted) {
        cycle.LookAgainAt(session.now());
      } else if (!AssignAll(session, cycle.job, Horizon::kNow)) {
        interrupted = Preempt(session, cycle.job);
        cycle.hint.changes |= kResourcesFreed;
      }
      return false;
    });
  }
};

BASALT_REGISTER_ACTION("newest-first", NewestFirst);

}  // namespace
}  // namespace basalt::bench
