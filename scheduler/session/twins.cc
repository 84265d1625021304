#include "scheduler/session/twins.h"

#include <algorithm>

namespace basalt {
namespace {

// Nothing in its past or its queue sets it apart.
bool WaitsPlainly(const Job& job) {
  return job.group && std::cmp_equal(job.count(TaskState::kWaiting), job.tasks.size()) && !job.in_line &&
         !job.started && job.wait.fault.empty() && job.spec().fault.empty() &&
         job.memory.hold.seats.empty() && job.bind_backoff.failures == 0 &&
         job.eviction_backoff.failures == 0 && job.demand.promised.empty() && job.memory.succeeded.empty();
}

// Whether a gang of several shapes fits can depend on the order of its pods and on their scores.
bool HasOneKindOfPod(const Job& job) {
  return std::ranges::all_of(job.tasks, [&job](const Task* task) {
    const PodInfo& first = job.tasks.front()->pod;
    return task->pod.shape == first.shape && task->pod.may_preempt == first.may_preempt &&
           task->pod.run_limit == first.run_limit && task->pod.claims.empty() && !task->setback;
  });
}

}  // namespace

std::optional<Likeness> LikenessOf(const Job& job, const Hooks& hooks) {
  if (hooks.may_tell_twins_apart || !WaitsPlainly(job) || !HasOneKindOfPod(job)) return std::nullopt;
  const auto sets_apart = [&job](const TwinRule* rule) { return rule->SetsApart(job); };
  if (std::ranges::any_of(hooks.twin_rules, sets_apart)) return std::nullopt;

  Likeness likeness{.queue = job.queue,
                    .ns = job.key.ns,
                    .priority = job.priority,
                    .may_preempt = job.may_preempt,
                    .min_member = job.min_member(),
                    .missing = job.Missing(),
                    .min_resources = job.spec().min_resources,
                    .min_limits = job.spec().min_limits,
                    .pods = job.tasks.size(),
                    .admitted = job.admitted,
                    .blocked = job.blocked,
                    .fits_nowhere = job.fits_nowhere,
                    .cause = job.wait.cause,
                    .refusals = {job.wait.limit},
                    .obstacle = job.wait.obstacle.text,
                    .eviction_deferred = job.wait.obstacle.until != kNever,
                    .over_quota = job.wait.misfit.over_quota};
  for (const auto& [refusal, nodes] : job.wait.misfit.nodes) likeness.refusals.push_back(refusal);
  if (!job.tasks.empty()) {
    const PodInfo& pod = job.tasks.front()->pod;
    likeness.shape = pod.shape.get();
    likeness.pods_may_preempt = pod.may_preempt;
    likeness.run_limit = pod.run_limit;
  }
  return likeness;
}

bool FailsForItsTwins(const SessionView& view, const Job& leader, const Job& follower, const Hooks& hooks) {
  if (leader.seated() > 0 || leader.admitted != follower.admitted) return false;
  // Such a filter may refuse a pod for its labels, and those of twins differ.
  return std::ranges::none_of(hooks.cluster_filters, [&](const ClusterFilter* filter) {
    return std::ranges::any_of(leader.tasks, [&](const Task* task) {
      return filter->PrepareFilter(view, *task, Horizon::kNow) != nullptr;
    });
  });
}

}  // namespace basalt
