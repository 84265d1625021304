#include "scheduler/explain/status/scale_up.h"

#include <algorithm>

#include "scheduler/explain/status/status.h"

namespace basalt {
namespace {

// What the pods ahead ask autoscalers for. It is counted for each kind of node apart, or a job whose nodes
// cannot be had would keep all others from asking.
class Asked {
 public:
  // Adds nothing unless it fits every capability above the job.
  bool Add(const Job& job, const Shape& sample, const Resources& more) {
    const size_t kind =
        absl::HashOf(sample.node_selector, sample.required_nodes.value_or(std::vector<NodeTerm>()),
                     job.infeasible ? sample.requests : Resources());
    for (const Queue* queue = job.queue; queue != nullptr; queue = queue->parent) {
      const Resources& ahead = amounts_[{queue, kind}];
      const auto too_much = [&](const ResourceName& resource, Amount amount) {
        const Amount kept = queue->demand.kept[resource] - job.demand.kept[resource];
        const Amount taken = SaturatingAdd(queue->usage.Taken(resource, Horizon::kSoon), kept);
        return SaturatingAdd(SaturatingAdd(taken, ahead[resource]), amount) >
               queue->info.capability[resource];
      };
      if (more.FindFirst(too_much)) return false;
    }
    for (const Queue* queue = job.queue; queue != nullptr; queue = queue->parent)
      amounts_[{queue, kind}] += more;
    return true;
  }

 private:
  absl::flat_hash_map<std::pair<const Queue*, size_t>, Resources> amounts_;
};

bool SetWithin(Task& task, bool within) { return std::exchange(task.within_capability, within) != within; }

bool IsAsking(const Job* job) {
  return std::ranges::any_of(job->tasks, [](const Task* task) {
    return task->state == TaskState::kWaiting && task->pod.wait_status.reason.view() == "Unschedulable";
  });
}

// The rest of its minimum asks together, and other pods one by one. Returns whether a mark changed.
bool Ask(const Job& job, Asked& asked) {
  std::vector<Task*> waiting = job.tasks;
  std::erase_if(waiting, [](const Task* task) { return task->state != TaskState::kWaiting; });
  std::ranges::sort(waiting, {}, [](const Task* task) { return std::tie(task->ordinal, task->pod.name); });
  const size_t together = std::min<size_t>(std::max(1, job.Missing()), waiting.size());
  Resources minimum;
  for (size_t i = 0; i < together; ++i) minimum += waiting[i]->requests();
  const Shape& sample = job.pending.fit_error.shape ? *job.pending.fit_error.shape : waiting.front()->shape();
  const bool starts = asked.Add(job, sample, minimum);
  bool changed = false;
  for (size_t i = 0; i < waiting.size(); ++i)
    changed |=
        SetWithin(*waiting[i], starts && (i < together || asked.Add(job, sample, waiting[i]->requests())));
  return changed;
}

}  // namespace

std::vector<JobKey> MarkWithinCapability(Cluster& cluster) {
  std::vector<JobKey> changed;
  std::vector<const Job*> asking;
  for (const auto& [key, job] : cluster.jobs()) {
    if (job->count(TaskState::kWaiting) == 0) continue;
    if (AsksAgainstCapability(*job)) {
      asking.push_back(job.get());
    } else {
      for (Task* task : job->tasks) task->within_capability.reset();
    }
  }
  // Among equals, those that an autoscaler may be acting on already keep their turn.
  std::ranges::sort(asking, Queue::ByArrival());
  std::ranges::stable_partition(asking, IsAsking);
  std::ranges::stable_sort(asking, std::greater(), &Job::priority);
  Asked asked;
  for (const Job* job : asking) {
    if (Ask(*job, asked)) changed.push_back(job->key);
  }
  std::ranges::sort(changed);
  return changed;
}

}  // namespace basalt
