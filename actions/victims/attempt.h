#pragma once

#include <optional>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "actions/gang_fill.h"
#include "actions/victims/sites.h"
#include "actions/victims/takings.h"

namespace basalt {

// What a gang that goes whole costs the task that is looking for a node: all of it, or that task's part.
enum class Pricing : uint8_t { kPlain, kAmortised };

// One try at seating some of a job's tasks as kHeld, evicting where it has to. It lives inside one
// transaction, which is committed only if `Finish` succeeds.
class EvictionAttempt {
 public:
  // `goal` is what the job will have if all goes well, as far as can be told beforehand.
  EvictionAttempt(Session& session, const EvictionTerms& terms, Job& job, Resources goal, Pricing pricing);

  // In free room if there is any, and otherwise on the node that is cheapest to clear.
  Seating Seat(Task& task);

  // Evicts for the queue's limit, then spares every victim that turns out not to be needed.
  bool Finish();

  const Takings& takings() const { return takings_; }
  // Whether the other pricing could have chosen other victims.
  bool pricing_matters() const { return pricing_matters_; }
  // Why it failed, and what could change that.
  Obstacle obstacle() const;
  Changes helpful() const { return helpful_; }

 private:
  Node* FindFreeNode(const Task& task);
  Node* ClearNode(const Task& task);
  // `queue` is the job's or an ancestor. Null stands for the room that other queues' guarantees leave.
  bool ClearQueue(const Queue* queue);
  Resources QueueExcess(const Queue* queue) const;
  Resources BeyondUnreserved(const Resources& resources) const;
  bool QueuesFit() const;
  void SpareTheNeedless();
  bool ReseatAround(const Taking& returned);
  std::vector<Job*> ReleaseBrokenGangs();
  Resources Unseated(const Task& next) const;
  VictimPool& PoolFor(const Claim& claim);

  Session& session_;
  const EvictionTerms& terms_;
  Job& job_;
  const Resources goal_;
  const Pricing pricing_;
  // Nobody is evicted for a guarantee that was short before.
  const Resources beyond_unreserved_before_;

  std::optional<VictimPool> pool_;
  absl::node_hash_map<const Shape*, Sites> sites_;
  std::vector<Task*> seated_;
  Resources gained_;  // What `seated_` asks for.
  Takings takings_;
  bool pricing_matters_ = false;
  const char* failure_ = nullptr;
  Changes helpful_ = kVictimsChanged | kRoomFreed;
};

}  // namespace basalt
