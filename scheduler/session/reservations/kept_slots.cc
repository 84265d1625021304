#include "scheduler/session/reservations/kept_slots.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace basalt {
namespace {

// A new pod that waits, and the slot that is kept for it.
struct Replacement {
  const Task* task = nullptr;
  const KeptSlot* kept = nullptr;
};

// What each node has for one job, counting the pods that it might preempt.
class AvailableTo {
 public:
  explicit AvailableTo(const Job& job) : job_(job) {}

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

// Whether the job's new pods have the resources to start, in their slots or elsewhere. If they do not, giving
// up the slots would only leave a rollback without nodes. It goes by requests alone, and errs towards yes.
bool ReplacementsCanStart(const Cluster& cluster, const Job& job, std::vector<Replacement> waiting) {
  const auto outgrows = [](const Replacement& each) {
    return each.task->requests().FirstAbove(each.kept->slot.requests).has_value();
  };
  if (std::ranges::none_of(waiting, outgrows)) return true;

  AvailableTo available(job);
  for (const Replacement& each : waiting) {
    const Node* node = cluster.FindNode(each.kept->slot.node);
    if (node != nullptr && each.kept->vacant) available.On(*node) += each.kept->slot.requests;
  }
  const auto count = static_cast<int32_t>(waiting.size());
  std::erase_if(waiting, [&](const Replacement& each) {
    const Node* node = cluster.FindNode(each.kept->slot.node);
    return node != nullptr && available.Take(*node, each.task->requests());
  });
  if (waiting.empty()) return true;

  // A pod that has to move gives up its slot, so the rest of the gang must be there to start with it.
  if (job.count(TaskState::kWaiting) < job.Missing()) return false;
  const Shape* shape = nullptr;
  auto next = cluster.nodes().begin();
  int32_t left_out = 0;
  for (const Replacement& each : waiting) {
    if (std::exchange(shape, &each.task->shape()) != shape) next = cluster.nodes().begin();
    while (next != cluster.nodes().end() && !available.Take(**next, each.task->requests())) ++next;
    left_out += next == cluster.nodes().end() ? 1 : 0;
  }
  return left_out < count && job.count(TaskState::kWaiting) - left_out >= job.Missing();
}

// `task` has the slot's name, and is null if no pod has. True if the task is to be pipelined there now.
bool UpdateSlot(KeptSlot& kept, const Task* task, bool can_start) {
  // A victim's resources are its preemptor's.
  if (task != nullptr && task->evicted) kept.verified = false;
  const bool takes_over = task != nullptr && task->state == TaskState::kWaiting &&
                          (can_start || kept.replacement == task->pod.uid);
  const bool in_use =
      task != nullptr && (takes_over || task->assigned() || task->state == TaskState::kPendingEviction);
  kept.vacant = kept.verified && !in_use;
  // Only once: if the slot does not suit the new pod, the reservation ends and it competes like any other.
  return kept.verified && takes_over && std::exchange(kept.replacement, task->pod.uid) != task->pod.uid;
}

}  // namespace

void ReviewKeptSlots(Session& session, CycleState& cycle) {
  Job& job = cycle.job;
  if (job.kept_slots.empty() || job.kept_slots.front().of_move) return;
  absl::flat_hash_map<std::string, Task*> tasks;
  for (Task* task : job.tasks) tasks[task->pod.name] = task;
  std::vector<KeptSlot> slots = job.kept_slots;
  std::vector<Replacement> waiting;
  for (KeptSlot& kept : slots) {
    if (kept.of_move) continue;
    // A new process cannot have seen the pods that ended before it began.
    kept.verified |= cycle.taken_over;
    const Task* task = tasks[kept.slot.pod];
    if (kept.verified && task != nullptr && task->state == TaskState::kWaiting &&
        kept.replacement != task->pod.uid)
      waiting.push_back({task, &kept});
  }
  const bool can_start = ReplacementsCanStart(session.cluster(), job, std::move(waiting));
  if (!can_start) cycle.hint.changes |= kResourcesFreed | kNodesChanged | kVictimsChanged;

  bool handed_over = false;
  bool freed = false;
  for (KeptSlot& kept : slots) {
    if (kept.of_move) continue;
    const bool was_vacant = kept.vacant;
    Task* task = tasks[kept.slot.pod];
    Node* node = UpdateSlot(kept, task, can_start) ? session.cluster().FindNode(kept.slot.node) : nullptr;
    freed |= was_vacant && !kept.vacant;
    if (node == nullptr || !node->present) continue;
    session.Move(*task, TaskState::kPipelined, node);
    handed_over = true;
  }
  session.reservations().SetKeptSlots(job, std::move(slots));
  if (handed_over) {
    const Reservation& earlier = job.persisted.reservation;
    session.reservations().Reserve(job, earlier.empty() ? Reservation::Kind::kReplacement : earlier.kind,
                                   session.now());
  }
  if (freed) session.BroadcastNow(kResourcesFreed);
}

}  // namespace basalt
