#include "plugins/constraints/domain_counts.h"

namespace basalt {

PodCount PodCount::Of(const Task& task, int64_t weight) {
  if (task.state == TaskState::kStuckTerminating) return {.stuck = weight};
  if (task.presence() == Presence::kReleasing) return {.releasing = weight};
  if (task.presence() == Presence::kPipelined) return {.pipelined = weight};
  return {.used = weight};
}

PodCount& PodCount::operator+=(const PodCount& other) {
  used += other.used;
  stuck += other.stuck;
  releasing += other.releasing;
  pipelined += other.pipelined;
  return *this;
}

void DomainCounts::Add(const Task& task, int64_t weight) {
  if (const Symbol* domain = DomainOf(*task.node, topology_key_)) Add(*domain, PodCount::Of(task, weight));
}

void DomainCounts::Add(const DomainCounts& other) {
  for (const auto& [domain, count] : other.domains_) Add(domain, count);
}

void DomainCounts::Add(const Symbol& domain, const PodCount& count) {
  total_ += count;
  const auto entry = domains_.try_emplace(domain).first;
  entry->second += count;
  if (entry->second == PodCount()) domains_.erase(entry);
}

}  // namespace basalt
