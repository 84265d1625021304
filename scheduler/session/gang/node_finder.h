#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "scheduler/session/gang/gang_unit.h"
#include "scheduler/session/session.h"

namespace basalt {

enum class AssignResult : uint8_t {
  kAssigned,
  kOverQuota,        // Its queue may not have it, on any node.
  kRefused,          // As any task of its shape would be.
  kRefusedInContext  // Its labels, or where other tasks are, may have played a part.
};

// One way to get nodes for a gang: in free resources, by evicting, or by letting nodes drain.
//
// `GangPlacement` makes attempts, each in a transaction: `Begin`, `Assign` for some tasks, and `Finish`.
class NodeFinder {
 public:
  virtual ~NodeFinder() = default;

  virtual void Begin(const GangUnit& /*unit*/, const std::vector<Task*>& /*order*/) {}
  // Moves the task to one of the nodes. Null stands for all nodes.
  virtual AssignResult Assign(Task& task, const NodeSet* within) = 0;
  // `complete` says whether the unit has all the nodes that it needs. True accepts a complete attempt.
  virtual bool Finish(bool complete) { return complete; }

  // The most that the job could get on a present node. It is asked between attempts.
  virtual Resources Available(const Node& node) = 0;

  // True if attempts differ in cost. Several domains are then tried, and the cheapest attempt is repeated.
  virtual bool HasCosts() const { return false; }
  // Whether the attempt that has just been accepted costs less than all that were accepted before.
  virtual bool IsCheapestSoFar() { return true; }
  // What it would cost to assign the tasks within these nodes next; less is cheaper. Nothing if it cannot be
  // done. It may be asked during an attempt, and leaves no move behind.
  using Quote = std::array<double, 5>;
  virtual std::optional<Quote> QuoteFor(const std::vector<Task*>& /*tasks*/, const NodeSet& /*within*/) {
    return Quote{};
  }
  // Whether its costs are work that is lost, which no mere preference justifies.
  virtual bool Evicts() const { return false; }
  // When the nodes that it finds can be used.
  virtual Horizon horizon() const { return Horizon::kSoon; }
};

// Takes resources that are free now, for tasks that are then allocated, or soon, for pipelined ones.
class FreeNodeFinder : public NodeFinder {
 public:
  FreeNodeFinder(Session& session, Horizon horizon) : session_(session), horizon_(horizon) {}

  AssignResult Assign(Task& task, const NodeSet* within) final;
  Resources Available(const Node& node) final { return node.Free(horizon_); }

  Horizon horizon() const final { return horizon_; }

 protected:
  virtual bool QueueAllows(const Task& /*task*/) { return true; }
  virtual QuotaLevel quota_level() const { return QuotaLevel::kRealCapability; }
  virtual void OnNoNode(NodeChooser::Choice&& /*choice*/, const NodeSet* /*within*/) {}

 private:
  Session& session_;
  const Horizon horizon_;
};

// Whether assigning the rest of its gang could make a node acceptable to the task.
bool DependsOnPeers(const Session& session, const Task& task);

// Remembers refused tasks, so that tasks like them are not tried until something has changed.
class Refusals {
 public:
  void Add(const Task& task, AssignResult how, const NodeSet* within = nullptr) {
    refused_.push_back({&task, how, within});
  }
  bool Cover(const Session& session, const Task& task, const NodeSet* within = nullptr) const;

 private:
  struct Refused {
    const Task* task;
    AssignResult how;
    const NodeSet* within;
  };

  std::vector<Refused> refused_;
};

}  // namespace basalt
