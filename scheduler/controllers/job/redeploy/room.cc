#include "scheduler/controllers/job/redeploy/room.h"

#include "scheduler/codec/kept_room.h"

namespace basalt::jobs {
namespace {

// This and the reservation that follows it must fit in the 256 KiB of an object's annotations.
constexpr size_t kMostReservedPods = 1000;

}  // namespace

std::string RoomToKeep(const Observed& observed) {
  const JobSpec& job = observed.job;
  KeptRoom room = observed.group ? codec::DecodeKeptRoom(observed.group->spec) : KeptRoom();
  for (const auto& [replica, pod] : observed.pods) {
    const std::string name = replica.PodName(job.name());
    if (pod.evicted) {
      room.erase(name);
    } else if (pod.live() && !pod.node.empty() && (room.size() < kMostReservedPods || room.contains(name))) {
      room[name] = {pod.node, pod.shape->requests};
    }
  }
  std::erase_if(room, [&job](const auto& entry) {
    const ReplicaId replica = ReplicaId::OfPod(job.name(), entry.first).value_or(ReplicaId());
    const TaskSpec* task = job.FindTask(replica.task);
    return task == nullptr || replica.index >= task->replicas;
  });
  return codec::EncodeKeptRoom(room);
}

}  // namespace basalt::jobs
