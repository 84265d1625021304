#include "scheduler/session/queue/freed_resources.h"

#include <algorithm>

#include "scheduler/session/nodes/filter_results.h"

namespace basalt {

void FreedResources::AddNodes(uint64_t version) {
  cluster_.ForEachNodeChangedSince(version, [this](const Node& node) {
    if (node.present) nodes_.push_back(&node);
  });
  std::ranges::sort(nodes_, {}, &Node::index);
  nodes_.erase(std::ranges::unique(nodes_).begin(), nodes_.end());
  version_.reset();
}

void FreedResources::Refresh() {
  if (std::exchange(version_, cluster_.nodes_version()) == cluster_.nodes_version()) return;
  available_.clear();
  most_ = {};
  for (const Node* node : nodes_) {
    Resources taken = node->usage.used.total() + node->usage.pipelined.total();
    for (const Task* task : node->usage.pipelined.total().empty() ? absl::Span<Task* const>() : node->tasks) {
      // A job whose turn comes first can have such a task's resources, and a draining node is lent.
      const bool gives_way =
          task->state == TaskState::kNominated ||
          (task->state == TaskState::kPipelined &&
           (task->job->persisted.reservation.empty() ? !placing_
                                                     : task->job->persisted.reservation.drains()));
      if (gives_way) taken -= task->requests();
    }
    most_ = most_.Max(available_.emplace_back(node, node->info.allocatable.Excess(taken)).second);
  }
}

bool FreedResources::Fits(const Shape& shape) {
  Refresh();
  return !shape.requests.FirstAbove(most_) && std::ranges::any_of(available_, [&](const auto& entry) {
    if (shape.requests.FirstAbove(entry.second)) return false;
    const Refusal refusal = FilterNode(hooks_, shape, *entry.first, Horizon::kSoon);
    return !refusal || (refusal.eviction_helps && !entry.first->usage.pipelined.total().empty());
  });
}

bool FreedResources::Fits(const Job& job) {
  const Shape* last = nullptr;
  return std::ranges::any_of(job.tasks, [&](const Task* task) {
    return std::exchange(last, &task->shape()) != &task->shape() && Fits(task->shape());
  });
}

std::vector<const Queue*> FreedResources::queues() const {
  std::vector<const Queue*> queues;
  for (const auto& [queue, offers] : offers_) queues.push_back(queue);
  return queues;
}

Job* FreedResources::TakeNext(const Queue& queue, const Job* rival) {
  const auto found = offers_.find(&queue);
  if (found == offers_.end()) return nullptr;
  if (!std::exchange(placing_, true)) version_.reset();
  auto& [jobs, is_heap] = found->second;
  const auto later = [this](const Job* a, const Job* b) { return framework_.Before(*b, *a); };
  const auto is_out = [this](const Job* job) {
    return !cluster_.scheduling_queue().IsUnschedulable(*job) || !Fits(*job);
  };
  if (!std::exchange(is_heap, true) || (!jobs.empty() && is_out(jobs.front()))) {
    std::erase_if(jobs, is_out);
    std::ranges::make_heap(jobs, later);
  }
  if (jobs.empty() || (rival != nullptr && framework_.Before(*rival, *jobs.front()))) return nullptr;
  std::ranges::pop_heap(jobs, later);
  Job* next = jobs.back();
  jobs.pop_back();
  return next;
}

std::vector<Job*> FreedResources::TakeAll() {
  std::vector<Job*> fitting;
  for (const auto& [queue, offers] : std::exchange(offers_, {}))
    std::ranges::copy_if(offers.jobs, std::back_inserter(fitting), [this](const Job* job) {
      return cluster_.scheduling_queue().IsUnschedulable(*job) && Fits(*job);
    });
  return fitting;
}

}  // namespace basalt
