// The cluster's totals for slots that have no task.

#include "scheduler/model/cluster.h"

namespace basalt {

void Cluster::SetKeptSlots(Job& job, std::vector<KeptSlot> slots) {
  if (slots == job.kept_slots) return;
  ShowVacantSlots(job, nullptr, -1);
  CountVacantSlots(job, -1);
  job.kept_slots = std::move(slots);
  if (job.kept_slots.empty()) {
    with_kept_slots_.erase(&job);
  } else {
    with_kept_slots_.insert(&job);
  }
  CountVacantSlots(job, +1);
  ShowVacantSlots(job, nullptr, +1);
}

void Cluster::CountVacantSlots(const Job& job, int sign) {
  for (const KeptSlot& kept : job.kept_slots) {
    if (!kept.vacant) continue;
    Node& node = EnsureNode(kept.slot.node);
    node.vacant_slots += sign;
    node.usage.pipelined.Apply(kept.slot.requests, sign);
    if (node.present) usage_.pipelined.Apply(kept.slot.requests, sign);
    Touch(node);
    for (Queue* level = job.queue; level != nullptr; level = level->parent)
      level->usage.pipelined.Apply(kept.slot.requests, sign);
  }
}

void Cluster::ShowVacantSlots(const Job& job, const Node* only_on, int sign) {
  for (const KeptSlot& kept : job.kept_slots) {
    const Node* node = kept.vacant ? FindNode(kept.slot.node) : nullptr;
    if (node == nullptr || !node->present || (only_on != nullptr && node != only_on)) continue;
    for (ClusterObserver* observer : observers_) observer->OnVacantSlot(job, *node, kept.slot.requests, sign);
  }
}

}  // namespace basalt
