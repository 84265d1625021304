#include "scheduler/cache/successors.h"

#include <algorithm>

namespace basalt {
namespace {

// What each node has for one job, counting the pods that it might preempt.
class FreeRoom {
 public:
  explicit FreeRoom(const Job& job) : job_(job) {}

  Resources& On(const Node& node) {
    const auto [entry, is_new] = by_node_.try_emplace(&node);
    if (!is_new || !node.present) return entry->second;
    Resources taken = node.usage.used.total() + node.usage.pipelined.total();
    for (const Task* task : node.tasks) {
      if (task->assigned() && task->job != nullptr && task->job->queue == job_.queue &&
          task->job->priority < job_.priority) {
        taken = taken.Excess(task->requests());
      }
    }
    return entry->second = node.info.allocatable.Excess(taken);
  }

  bool Take(const Node& node, const Resources& requests) {
    Resources& free = On(node);
    if (requests.FirstAbove(free)) return false;
    free = free.Excess(requests);
    return true;
  }

 private:
  const Job& job_;
  absl::flat_hash_map<const Node*, Resources> by_node_;
};

}  // namespace

bool SuccessorsHaveRoom(const Cluster& cluster, const Job& job, std::vector<Successor> successors) {
  const auto outgrows = [](const Successor& each) {
    return each.task->requests().FirstAbove(each.seat->requests).has_value();
  };
  if (std::ranges::none_of(successors, outgrows)) return true;

  FreeRoom room(job);
  for (const Successor& each : successors) {
    const Node* node = cluster.FindNode(each.seat->node);
    if (node != nullptr && each.seat_is_taken) room.On(*node) += each.seat->requests;
  }
  const auto count = static_cast<int32_t>(successors.size());
  std::erase_if(successors, [&](const Successor& each) {
    const Node* node = cluster.FindNode(each.seat->node);
    return node != nullptr && room.Take(*node, each.task->requests());
  });
  if (successors.empty()) return true;
  // A pod that has to move gives up its assignment, so the rest of the gang must be there to start with it.
  if (job.count(TaskState::kWaiting) < job.Missing()) return false;

  const Shape* shape = nullptr;
  auto next = cluster.nodes().begin();
  int32_t left_out = 0;
  for (const Successor& each : successors) {
    if (std::exchange(shape, &each.task->shape()) != shape) next = cluster.nodes().begin();
    while (next != cluster.nodes().end() && !room.Take(**next, each.task->requests())) ++next;
    left_out += next == cluster.nodes().end() ? 1 : 0;
  }
  return left_out < count && job.count(TaskState::kWaiting) - left_out >= job.Missing();
}

}  // namespace basalt
