#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/codec/queue.h"
#include "scheduler/kube/reconciler.h"
#include "scheduler/kube/watch/watcher.h"
#include "scheduler/model/cluster.h"

namespace basalt {

// Keeps each Queue's `spec.parent` and `status.state`, as Volcano's queue controller does. It belongs to the
// loop's thread.
//
// A queue is Open until a `CloseQueue` Command, or its parent's closing, makes it Closing; it is Closed once
// no PodGroup names it. Opening a parent reopens the children that were closed with it, and no others.
class QueueController {
 public:
  QueueController(const Cluster& cluster, kube::Client& client, WriteQueue& api, EventRecorder& recorder);

  // Until this is called, queues are only remembered.
  void Start();

  void OnQueue(const codec::DecodedQueue& queue);
  void OnQueueRemoved(const Symbol& name);
  // Some PodGroup has gone, or may have moved to another queue.
  void OnGroupsChanged();

 private:
  enum class CommandAction : uint8_t { kNone, kOpen, kClose };

  struct Known {
    Symbol parent;
    std::optional<QueueState> state;
    bool closed_by_parent = false;
    CommandAction requested = CommandAction::kNone;  // From a Command, until it has been carried out.
  };

  void OnCommand(const kube::WireObject& command);
  Detached Obey(kube::ObjectId command, Symbol queue, CommandAction requested);
  std::optional<kube::Request> NextStep(const Symbol& name, const kube::Revision& revision);
  QueueState ClosedState(const Symbol& name, const Known& queue) const;
  bool IsClosed(const Symbol& name) const;
  void EnqueueChildren(const Symbol& parent);

  const Cluster& cluster_;
  kube::Client& client_;
  WriteQueue& api_;
  EventRecorder& recorder_;

  absl::flat_hash_map<Symbol, Known> queues_;
  absl::flat_hash_set<Symbol> closing_;
  Reconciler<Symbol> writer_;
  std::optional<kube::Watcher> commands_;  // Last, so that it stops before the rest is destroyed.
};

}  // namespace basalt
