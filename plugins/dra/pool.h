#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "plugins/dra/selectors.h"

namespace basalt::dra {

// The devices of one pool's newest generation, with its counters in one list.
struct Pool {
  struct Member {
    const Device* device = nullptr;
    std::vector<std::pair<size_t, Millis>> consumes;  // By index in `counters`.
    int counter_set = -1;                             // The first that it consumes from.
    Resources implicit;  // One `deviceclass.resource.kubernetes.io/<class>` for each of its classes.
    Resources charge;    // What it counts as, by the classes that it belongs to.
  };

  // `slices` are all that name the pool, by name.
  static std::shared_ptr<Pool> Of(const std::vector<std::shared_ptr<const SliceInfo>>& slices);

  // Whether all the expressions hold, in their order.
  Match Matches(Selectors& selectors, const std::vector<Symbol>& expressions, size_t member) const;
  std::optional<size_t> IndexOf(const Symbol& device) const;

  PoolId id;
  // It has all its slices, no two devices of one name, and every counter that a device consumes.
  bool usable = true;
  std::vector<Member> members;
  std::vector<Millis> counters;

 private:
  std::vector<std::shared_ptr<const SliceInfo>> slices_;
  absl::flat_hash_map<Symbol, size_t> indices_;
  mutable absl::flat_hash_map<Symbol, std::vector<std::optional<Match>>> matches_;  // By expression.
};

// What allocations take of a pool.
class PoolUsage {
 public:
  // Of each of a device's capacities, for a share of it. Null stands for the whole device.
  using Share = const std::vector<Millis>*;

  explicit PoolUsage(const Pool& pool)
      : pool_(&pool), uses_(pool.members.size()), counters_left_(pool.counters) {}

  bool CanTake(size_t member, Share share) const;
  void Count(size_t member, Share share, int sign);
  // Counts those of its results that are of this pool. False if one of them could not be taken.
  bool Add(const ClaimAllocation& allocation);

  bool IsInUse(size_t member) const { return uses_[member].users > 0; }
  // The largest used part of the counters that the device consumes from, or of its own capacities.
  double FullnessAround(size_t member) const;
  // How much of the pool taking the device would make useless. A large partition counts for more than its
  // parts.
  double HarmOfTaking(size_t member);

 private:
  struct Use {
    int users = 0;
    int whole = 0;
    std::vector<Millis> consumed;
  };

  const Pool* pool_;
  std::vector<Use> uses_;
  std::vector<Millis> counters_left_;
};

}  // namespace basalt::dra
