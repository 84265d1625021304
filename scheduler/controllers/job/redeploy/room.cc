#include "scheduler/controllers/job/redeploy/room.h"

#include "scheduler/codec/kept_room.h"

namespace basalt::jobs {
namespace {

// This and the hold that follows it must fit in the 256 KiB of an object's annotations.
constexpr size_t kMostKeptSeats = 1000;

}  // namespace

std::string RoomToKeep(const Observed& observed) {
  const JobSpec& job = observed.job;
  KeptRoom room = observed.group ? codec::DecodeKeptRoom(observed.group->spec) : KeptRoom();
  for (const auto& [slot, pod] : observed.pods) {
    const std::string name = slot.PodName(job.name());
    if (pod.evicted) {
      room.erase(name);
    } else if (pod.live() && !pod.node.empty() && (room.size() < kMostKeptSeats || room.contains(name))) {
      room[name] = {pod.node, pod.shape->requests};
    }
  }
  std::erase_if(room, [&job](const auto& seat) {
    const Slot slot = Slot::OfPod(job.name(), seat.first).value_or(Slot());
    const TaskSpec* task = job.FindTask(slot.task);
    return task == nullptr || slot.index >= task->replicas;
  });
  return codec::EncodeKeptRoom(room);
}

}  // namespace basalt::jobs
