#include "scheduler/cache/room_keeper.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/cache/successors.h"
#include "scheduler/model/names.h"

namespace basalt {
namespace {

// No object's UID or name has a slash.
std::string StandInUid(const JobKey& group, const std::string& pod) {
  return absl::StrCat(group.str(), "/", pod);
}
JobKey StandInGroup(const JobKey& group) {
  return {group.ns, Symbol(absl::StrCat(group.name.view(), "/room"))};
}

}  // namespace

void RoomKeeper::Keep(const JobKey& group, const KeptRoom& room) {
  if (room.empty() && !groups_.contains(group)) return;
  Seats& seats = groups_[group];
  std::erase_if(seats, [&](const auto& entry) {
    const auto wanted = room.find(entry.first);
    if (wanted != room.end() && wanted->second == entry.second.kept) return false;
    cache_.RemovePod(StandInUid(group, entry.first));
    return true;
  });
  // A new process cannot have seen the pods that went before it began.
  for (const auto& [pod, kept] : room) seats.try_emplace(pod, Seat{kept, !has_settled_});
  if (const Job* job = cache_.cluster().FindJob(group)) {
    for (const Task* task : job->tasks) {
      const auto seat = seats.find(task->pod.name);
      if (seat == seats.end() || task->evicted) continue;
      const KeptSeat& kept = seat->second.kept;
      seat->second.earned |= task->pod.node == kept.node && !kept.requests.FirstAbove(task->requests());
    }
  }
  if (seats.empty()) groups_.erase(group);
}

void RoomKeeper::Settle() {
  has_settled_ = true;
  for (auto& [group, seats] : groups_) {
    Job* job = cache_.cluster().FindJob(group);
    if (job == nullptr || !job->group) continue;
    absl::flat_hash_map<std::string, Task*> tasks;
    for (Task* task : job->tasks) tasks[task->pod.name] = task;
    std::vector<Successor> successors;
    for (const auto& [pod, seat] : seats) {
      const Task* task = tasks[pod];
      if (!seat.earned || task == nullptr || task->state != TaskState::kWaiting || seat.heir == task->pod.uid)
        continue;
      successors.push_back({task, &seat.kept, cache_.cluster().FindTask(StandInUid(group, pod)) != nullptr});
    }
    const bool hand_over = SuccessorsHaveRoom(cache_.cluster(), *job, std::move(successors));
    for (auto& [pod, seat] : seats) SettleSeat(*job, pod, tasks[pod], seat, hand_over);
  }
}

// `task` is null if no pod has the name.
void RoomKeeper::SettleSeat(Job& job, const std::string& pod, Task* task, Seat& seat, bool hand_over) {
  // A victim's room is its preemptor's.
  if (task != nullptr && task->evicted) seat.earned = false;
  const bool waits =
      task != nullptr && task->state == TaskState::kWaiting && (hand_over || seat.heir == task->pod.uid);
  const bool taken =
      task != nullptr && (waits || task->assigned() || task->state == TaskState::kPendingEviction);
  if (seat.earned && !taken) return PutStandIn(job, pod, seat.kept);
  cache_.RemovePod(StandInUid(job.key, pod));
  // Only once: if the assignment does not suit it, the hold ends and it competes like any other.
  if (seat.earned && waits && std::exchange(seat.heir, task->pod.uid) != task->pod.uid)
    HandOver(job, *task, seat.kept);
}

void RoomKeeper::PutStandIn(const Job& job, const std::string& pod, const KeptSeat& seat) {
  const JobKey group = StandInGroup(job.key);
  PodInfo stand_in{
      .uid = StandInUid(job.key, pod), .ns = group.ns, .name = pod, .group = group.name, .node = seat.node};
  if (cache_.cluster().FindTask(stand_in.uid) != nullptr) return;
  stand_in.shape = Shape::Intern({.requests = seat.requests});
  stand_in.annotations.Set(Symbol(kPreemptableKey), Symbol("false"));
  cache_.PutPod(std::move(stand_in));
  cache_.ImplyGroup(
      {.key = group, .spec = {.queue = job.spec().queue, .priority_class = job.spec().priority_class}});
}

void RoomKeeper::HandOver(Job& job, Task& heir, const KeptSeat& seat) {
  Cluster& cluster = cache_.cluster();
  Node* node = cluster.FindNode(seat.node);
  if (node == nullptr || !node->present) return;
  cluster.Move(heir, TaskState::kPipelined, node);
  std::vector<Reservation::Slot>& pipelined = job.persisted.reservation.slots;
  pipelined.insert(std::ranges::lower_bound(pipelined, heir.pod.name, {}, &Reservation::Slot::pod),
                   {heir.pod.name, seat.node});
  job.persisted.reservation.free_since = kNever;
  job.changed = true;
  cluster.scheduling_queue().Activate(job);
}

}  // namespace basalt
