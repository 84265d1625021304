#include "scheduler/cache/scale_up.h"

#include <algorithm>

#include "scheduler/cache/status.h"

namespace basalt {
namespace {

bool IsCapped(const Queue* queue) {
  while (queue != nullptr && queue->info.capability.entries().empty()) queue = queue->parent;
  return queue != nullptr;
}

// What the pods ahead ask autoscalers for. It is counted for each kind of node apart, or a job whose nodes
// cannot be had would keep all others from asking.
class Asked {
 public:
  // Adds nothing unless every capability above the job has room.
  bool Add(const Job& job, const Shape& sample, const Resources& more) {
    const size_t kind =
        absl::HashOf(sample.node_selector, sample.required_nodes.value_or(std::vector<NodeTerm>()),
                     job.fits_nowhere ? sample.requests : Resources());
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

bool SetBeyond(Task& task, bool beyond) { return std::exchange(task.beyond_capability, beyond) != beyond; }

// The rest of its minimum asks together, and other pods one by one. Returns whether a mark changed.
bool Ask(const Job& job, Asked& asked) {
  std::vector<Task*> waiting = job.tasks;
  std::erase_if(waiting, [](const Task* task) { return task->state != TaskState::kWaiting; });
  std::ranges::sort(waiting, {}, [](const Task* task) { return std::tie(task->ordinal, task->pod.name); });
  const size_t together = std::min<size_t>(std::max(1, job.Missing()), waiting.size());
  Resources minimum;
  for (size_t i = 0; i < together; ++i) minimum += waiting[i]->requests();
  const Shape& sample = job.wait.misfit.shape ? *job.wait.misfit.shape : waiting.front()->shape();
  const bool starts = asked.Add(job, sample, minimum);
  bool changed = false;
  for (size_t i = 0; i < waiting.size(); ++i)
    changed |=
        SetBeyond(*waiting[i], !starts || (i >= together && !asked.Add(job, sample, waiting[i]->requests())));
  return changed;
}

}  // namespace

std::vector<JobKey> MarkBeyondCapability(Cluster& cluster) {
  std::vector<JobKey> changed;
  std::vector<const Job*> asking;
  for (const auto& [key, job] : cluster.jobs()) {
    if (job->count(TaskState::kWaiting) == 0) continue;
    if (IsCapped(job->queue) && WaitsForNodes(job->wait)) {
      asking.push_back(job.get());
      continue;
    }
    bool cleared = false;
    for (Task* task : job->tasks) cleared |= SetBeyond(*task, false);
    if (cleared) changed.push_back(key);
  }
  std::ranges::sort(asking, Queue::ByArrival());
  Asked asked;
  for (const Job* job : asking) {
    if (Ask(*job, asked)) changed.push_back(job->key);
  }
  std::ranges::sort(changed);
  return changed;
}

}  // namespace basalt
