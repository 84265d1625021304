#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/session/gang/arrangement.h"
#include "scheduler/session/gang/domains.h"
#include "scheduler/session/gang/node_finder.h"

namespace basalt {

// The one way in which a gang gets its nodes. It makes attempts until one succeeds:
//
// 1. The tasks in their own order, each on the best node that is left.
// 2. If they differ in shape, the hardest first, so that a small task does not take the only node that a
//    large one fits. If the unit can do without some, then the easiest first.
// 3. On the nodes that a bounded bin packing gives.
//
// It makes them in the whole cluster, and then within each domain that a `DomainSource` offers and whose
// totals suffice. Attempts that cannot help are skipped, so a gang that a full cluster has no node for costs
// one.
//
// The attempts of a plugin's `Arrangement` come before all of these.
class GangPlacement {
 public:
  GangPlacement(Session& session, GangUnit unit) : session_(session), unit_(std::move(unit)) {}

  // On failure it leaves no move behind.
  bool Place(NodeFinder& finder) { return MakeAttempts(finder) && Reorder(finder); }
  // After a `Place` that failed: for each task with domains to choose from, the one that comes closest. Else
  // null.
  const NodeSet* BestDomainOf(const Task& task) const;
  // After a `Place` that failed: what the arrangement says, if there was one.
  const Arrangement::Shortage& shortage() const { return shortage_; }
  // Whether `Place` has chosen between domains by their costs.
  bool compared_domains() const { return cheapest_.has_value(); }

  // Makes the attempt that `Place` kept once more, after its moves have been undone.
  bool Repeat(NodeFinder& finder) { return Try(finder, kept_) && Reorder(finder); }

 private:
  struct Attempt {
    const NodeSet* NodesFor(const Task& task) const {
      const auto found = within.find(&task);
      return found == within.end() ? nullptr : found->second;
    }

    std::vector<Task*> order;                                 // Empty for the unit's own.
    absl::flat_hash_map<const Task*, const NodeSet*> within;  // Other tasks may go anywhere.
  };
  // One domain for each offer of a combination. None stands for the whole cluster.
  using Domains = std::vector<Domain>;
  // Of one attempt.
  struct Progress {
    bool needs_every_task = false;
    int32_t assigned = 0;
    const Shape* only_shape = nullptr;  // Of the assigned tasks, if they all have the same.
  };
  // What the failed attempts in one domain have shown.
  struct Findings {
    bool any_assigned = false;
    const Task* first_refused = nullptr;
    bool over_quota = false;
    bool shapes_compete = true;  // Each attempt failed only once tasks of other shapes had taken nodes.
  };

  bool MakeAttempts(NodeFinder& finder);
  bool Reorder(const NodeFinder& finder);  // Always true.
  bool FollowArrangement(NodeFinder& finder, Arrangement& arrangement);
  bool TryArranged(NodeFinder& finder, Arrangement& arrangement);
  bool RepeatCheapest(NodeFinder& finder);
  bool TryCombination(NodeFinder& finder, std::vector<DomainChoices> offers);
  void TryOtherDomains(NodeFinder& finder, const std::vector<DomainChoices>& offers, Domains domains,
                       int attempts);
  // With costs it leaves no move behind, and sets `cheapest_` if it is.
  bool Consider(NodeFinder& finder, const Domains& domains);
  bool PlaceWithin(NodeFinder& finder, const Domains& domains);
  bool TryPacking(NodeFinder& finder, const Attempt& hardest_first);
  bool Try(NodeFinder& finder, const Attempt& attempt);
  bool Fill(NodeFinder& finder, const Attempt& attempt);
  // Returns the refused tasks that the others may have made a node acceptable to.
  std::vector<Task*> FillOnce(NodeFinder& finder, const Attempt& attempt, const std::vector<Task*>& tasks,
                              Progress& progress);

  Session& session_;
  const GangUnit unit_;
  Findings findings_;
  Arrangement::Shortage shortage_;
  Attempt kept_;
  std::optional<Attempt> cheapest_;
  bool was_cheapest_ = false;  // Of the last attempt that succeeded.
  // Attempts point into these.
  std::optional<OfferedDomains> offered_;
  std::vector<std::unique_ptr<NodeSet>> single_nodes_;
};

}  // namespace basalt
