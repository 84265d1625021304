#include "scheduler/controllers/job/redeploy/slots.h"

#include "scheduler/codec/slots_to_keep.h"

namespace basalt::jobs {
namespace {

// This and the reservation that follows it must fit in the 256 KiB of an object's annotations.
constexpr size_t kMostReservedPods = 1000;

}  // namespace

std::string SlotsAnnotation(const Observed& observed) {
  const JobSpec& job = observed.job;
  SlotsToKeep slots = observed.group ? codec::DecodeSlotsToKeep(observed.group->spec) : SlotsToKeep();
  for (const auto& [replica, pod] : observed.pods) {
    const std::string name = replica.PodName(job.name());
    if (pod.evicted) {
      slots.erase(name);
    } else if (pod.live() && !pod.node.empty() &&
               (slots.size() < kMostReservedPods || slots.contains(name))) {
      slots[name] = {pod.node, pod.shape->requests};
    }
  }
  std::erase_if(slots, [&job](const auto& entry) {
    const ReplicaId replica = ReplicaId::OfPod(job.name(), entry.first).value_or(ReplicaId());
    const TaskSpec* task = job.FindTask(replica.task);
    return task == nullptr || replica.index >= task->replicas;
  });
  return codec::EncodeSlotsToKeep(slots);
}

}  // namespace basalt::jobs
