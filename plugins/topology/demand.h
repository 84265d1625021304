#pragma once

#include <list>
#include <string>
#include <vector>

#include "plugins/topology/capacity.h"
#include "plugins/topology/context.h"
#include "plugins/topology/parts.h"
#include "scheduler/session/gang/arrangement.h"

namespace basalt::topology {

// Parts that are divided among the domains together: like sub-groups that have no pods on nodes yet, or any
// other part by itself.
struct Batch {
  enum class Kind : uint8_t {
    kPods,  // Of no sub-group.
    kSubGroups,
    kFollowers,  // They join the others of their sub-group.
    kHelpers,    // Such as a launcher. They have no accelerators as others do, so only hard limits hold for
                 // them.
  };

  const std::shared_ptr<const Shape>& shape() const { return parts.front().shape; }
  int32_t part_size() const { return static_cast<int32_t>(parts.front().tasks.size()); }
  int32_t pieces() const {
    return kind == Kind::kSubGroups ? static_cast<int32_t>(parts.size()) : part_size();
  }

  Kind kind = Kind::kPods;
  std::vector<Part> parts;
  int32_t limit = kAnyTier;  // For each sub-group.
};

// What one unit asks of the network at this moment, and what the domains have for it.
class GangDemand {
 public:
  // `parts` is not empty.
  GangDemand(Context& context, Session& session, const GangUnit& unit, NodeFinder& finder,
             std::vector<Part> parts);

  const Tree& tree() const { return tree_; }
  const Job& job() const { return unit_.job(); }
  const std::vector<Batch>& batches() const { return batches_; }
  const std::vector<Task*>& order() const { return order_; }

  // The highest tier that the job may span, and the domain of that tier that it is in already.
  int32_t limit() const { return limit_; }
  DomainId anchor() const { return anchor_; }
  // The domains that the job could be within.
  std::vector<DomainId> Scopes() const {
    return anchor_ != kNoDomain ? std::vector{anchor_} : tree_.WidestIn(kRoot, limit_);
  }
  // The one that a part of the kind kFollowers must be within, given that of the job.
  DomainId ScopeOfFollowers(const Batch& batch, DomainId scope) const;

  const std::vector<Slots>& SlotsOf(const std::shared_ptr<const Shape>& shape);
  const std::vector<Slots>& FreeSlotsOf(const std::shared_ptr<const Shape>& shape);
  Capacity CapacityIn(DomainId scope, const std::shared_ptr<const Shape>& shape, Piece piece = {});
  Deficits& DeficitsOf(const Shape& shape) { return deficits_[&shape]; }

  // Keeps the domains whose counts do not rule the unit out. `limits` has one for each batch.
  void KeepSufficient(std::vector<DomainId>& domains, const std::vector<int32_t>& limits);
  std::vector<int32_t> HardLimits() const;

  // How many pieces the first batch would have with all of the unit's tasks, and not only those it needs.
  int32_t PiecesWanted() const;

  // For a hard job whose later pods will have to join the first: by domain, the room for those. Else null.
  const std::vector<Slots>* RoomToGrow();

  // `tried` says whether the counts let some attempt be made.
  Arrangement::Shortage Conclude(bool tried);

 private:
  int32_t LimitWhileWaiting(const NetworkTopology& topology, const std::shared_ptr<const Shape>& shape,
                            int32_t pods);
  void AddToBatches(Part part, bool begins_sub_group, bool is_helper);
  bool HasChoiceOfTasks() const;
  std::string Describe(DomainId id, bool has_peers) const;
  // Set if no domain could hold the batch even if it were empty.
  std::optional<Arrangement::Shortage> DescribeExcess(const Batch& batch);
  Arrangement::Shortage DescribeShortage();

  Context& context_;
  Session& session_;
  const GangUnit& unit_;
  NodeFinder& finder_;
  const Tree& tree_;
  const absl::Time waits_until_;
  const bool waits_;
  int32_t limit_;
  DomainId anchor_ = kNoDomain;
  std::vector<Batch> batches_;
  std::vector<Task*> order_;
  absl::flat_hash_map<std::shared_ptr<const Shape>, int32_t>
      pods_by_shape_;  // Without followers and helpers.
  absl::flat_hash_map<const Shape*, Deficits> deficits_;
  Recent<SlotCounts, 16> obtainable_;
};

}  // namespace basalt::topology
