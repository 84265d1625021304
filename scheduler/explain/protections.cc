#include <algorithm>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "scheduler/explain/findings.h"
#include "scheduler/explain/messages.h"
#include "scheduler/explain/status/reasons.h"
#include "scheduler/session/action.h"

namespace basalt::api {
namespace {

constexpr size_t kMostProtections = 20;

// The protected pods of one job that have one reason.
struct Protected {
  Verdict veto;  // With the time at which the first of them loses it.
  int32_t pods = 0;
};
using Protections = std::map<std::pair<JobKey, std::string>, Protected>;

// The other jobs' tasks on the nodes that one of `unplaced` could use. If a queue's limit is in the way,
// those of the queue.
absl::flat_hash_set<const Task*> TasksInTheWay(const Session& session, const Job& job,
                                               const Unplaced& unplaced) {
  const bool for_quota = job.pending.cause == PendingReason::Cause::kQueueLimit;
  absl::flat_hash_set<const Task*> tasks;
  for (const auto& node : session.cluster().nodes()) {
    const auto could_use = [&](const Task* task) {
      const Refusal refusal = FilterNode(session.profile().hooks(), task->shape(), *node, Horizon::kNow);
      return task->shape().unsupported.empty() && (!refusal || refusal.eviction_helps);
    };
    if (!node->present || (!for_quota && std::ranges::none_of(unplaced.tasks, could_use))) continue;
    if (unplaced.within != nullptr && !unplaced.within->Contains(*node)) continue;
    for (const Task* task : node->tasks) {
      if (task->job == nullptr || task->job == &job || !task->job->group || !task->assigned()) continue;
      if (!for_quota || task->job->queue == job.queue) tasks.insert(task);
    }
  }
  return tasks;
}

// Asks the action that would evict for this cause.
void Judge(const Session& session, const Preemptor& preemptor, EvictionCause cause,
           const absl::flat_hash_set<const Task*>& in_the_way, Protections& protections) {
  const bool own_queue = cause == EvictionCause::kPreempt;
  absl::flat_hash_set<Job*> jobs;
  for (const Task* task : in_the_way) {
    if ((task->job->queue == preemptor.job.queue) == own_queue) jobs.insert(task->job);
  }
  const auto report = [&](const Task& victim, const Verdict& veto) {
    if (!in_the_way.contains(&victim)) return;
    Protected& entry = protections.try_emplace({victim.job->key, veto.reason}, Protected{veto}).first->second;
    entry.veto.until = std::min(entry.veto.until, veto.until);
    ++entry.pods;
  };
  if (const Action* action = session.profile().FindEvictor(cause)) {
    action->JudgeVictims(session, preemptor, std::vector(jobs.begin(), jobs.end()), report);
    return;
  }
  const Verdict no_action = Verdict::Deny(own_queue ? "in the same queue, and the conf has no preempt action"
                                                    : "in another queue, and the conf does not reclaim");
  for (const Task* task : in_the_way) {
    if (jobs.contains(task->job)) report(*task, no_action);
  }
}

void AddProtections(const Call& call, const Cluster& cluster, const Protections& protections,
                    v1::Explanation& explanation) {
  // The jobs that the caller may not see are added up by reason, as in the job's own status.
  Protections shown;
  for (const auto& [key, entry] : protections) {
    const JobKey job = call.may_see(key.first.ns) ? key.first : JobKey();
    Protected& sum = shown.try_emplace({job, key.second}, Protected{entry.veto}).first->second;
    sum.veto.until = std::min(sum.veto.until, entry.veto.until);
    sum.pods += entry.pods;
  }
  std::vector<std::pair<JobKey, Protected>> sorted;
  for (const auto& [key, entry] : shown) sorted.emplace_back(key.first, entry);
  std::ranges::stable_sort(
      sorted, {}, [](const auto& each) { return std::pair(each.second.veto.until, -each.second.pods); });
  for (size_t i = 0; i < sorted.size(); ++i) {
    const auto& [job, entry] = sorted[i];
    if (i >= kMostProtections) {
      explanation.set_other_protected_pods(explanation.other_protected_pods() + entry.pods);
      continue;
    }
    v1::Explanation::Protection& protection = *explanation.add_protections();
    if (!job.ns.empty()) *protection.mutable_job() = ToMessage(*cluster.FindJob(job));
    protection.set_pods(entry.pods);
    protection.set_reason(entry.veto.reason);
    *protection.mutable_source() = SourceOf(entry.veto.plugin, entry.veto.code);
    if (entry.veto.until != kNever) *protection.mutable_until() = ToMessage(CeilToSecond(entry.veto.until));
  }
}

}  // namespace

void FindProtections(const Call& call, const Session& session, const Job& job, const Unplaced& unplaced,
                     v1::Explanation& explanation) {
  const auto waiting = std::ranges::find(job.tasks, TaskState::kWaiting, &Task::state);
  if (waiting == job.tasks.end()) return;
  const Resources needs = NextNeeds(job);
  const Preemptor preemptor{job, unplaced.tasks.empty() ? **waiting : *unplaced.tasks.front(), needs};
  const absl::flat_hash_set<const Task*> in_the_way = TasksInTheWay(session, job, unplaced);
  Protections protections;
  for (const EvictionCause cause : {EvictionCause::kPreempt, EvictionCause::kReclaim})
    Judge(session, preemptor, cause, in_the_way, protections);
  AddProtections(call, session.cluster(), protections, explanation);
}

}  // namespace basalt::api
