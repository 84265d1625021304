#pragma once

#include <optional>
#include <tuple>

#include "plugins/constraints/aging_map.h"
#include "plugins/topology/slots.h"
#include "scheduler/session/nodes/recent.h"

namespace basalt::topology {

// The tier that a `networkTopology` names, or the lowest if it names none. Nothing if no domain is that low.
std::optional<int32_t> TierOf(const Tree& tree, const NetworkTopology& topology);

// `kAnyTier` unless it is hard, and below every tier if it cannot be met.
int32_t HardLimitOf(const Tree& tree, const std::optional<NetworkTopology>& topology);
int32_t HardLimitOf(const Tree& tree, const SubGroup* sub_group);

inline bool IsHard(const std::optional<NetworkTopology>& topology) { return topology && topology->hard; }

// Whether the job or any of its policies has a `networkTopology`.
bool AsksForTopology(const Job& job);

// A victim ties its job to its domain until it is seen deleted, since it may yet be spared.
inline bool TiesJob(const Task& task) {
  return task.assigned() || (task.presence() == Presence::kReleasing && task.pod.deletion_deadline == kNever);
}

// What the parts of the plugin share.
class Context {
 public:
  explicit Context(Network::Sources sources) : network_(std::move(sources)) {}

  const Network& network() const { return network_; }
  const Tree& TreeOf(const SessionView& session);
  const Tree& TreeOf(const Cluster& cluster) { return network_.Refresh(cluster); }

  // The rest needs a tree that is up to date and not empty.

  // Valid until the next call.
  const std::vector<Slots>& FreeSlots(const Session& session, const SlotCounts::Key& key);

  // The widest domain within the limit that the job's pods are in, or those of one sub-group. It follows from
  // where they are, so a restart loses nothing. If they are in several, it is the one with the most. If they
  // are in none, it is their leaf, whose tier is above the limit.
  DomainId AnchorOf(const Job& job, const SubGroup* sub_group, int32_t limit);

  // Whether the task has to join pods that are in no domain of their tier, as after an edit of the tree.
  bool IsStranded(const Task& task);

 private:
  // So that a large gang is not read again for each pod.
  struct KnownAnchor {
    int32_t bound_tasks = -1;
    DomainId of_bound = kNoDomain;
    size_t assumed_task = 0;  // The index of one that was assumed when last seen.
  };

  DomainId FindAnchor(const std::vector<Task*>& tasks, int32_t bound_tasks, int32_t limit,
                      KnownAnchor& known) const;

  Network network_;
  uint64_t refreshed_in_ = 0;
  Recent<SlotCounts, 32> free_slots_;
  // By the versions of the job and the tree, and the arguments.
  AgingMap<std::tuple<uint64_t, uint64_t, const SubGroup*, int32_t>, KnownAnchor> anchors_;
};

}  // namespace basalt::topology
