#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "scheduler/model/cluster.h"
#include "scheduler/model/names.h"
#include "scheduler/model/objects.h"

namespace basalt {

// Turns what the API server says into the cluster's state, one event at a time, and wakes the jobs that
// each event could help. One thread owns it, and calls it only between sessions.
//
// Events of different kinds may come in any order: a pod before its node or group, a group before its
// queue. Putting what is known already and removing what is not are both harmless.
class Cache {
 public:
  Cluster& cluster() { return cluster_; }
  const Cluster& cluster() const { return cluster_; }

  // Pods of every scheduler. They are told apart by UID, so one that is replaced under the same name must
  // be removed too.
  void PutPod(PodInfo pod);
  void RemovePod(absl::string_view uid);

  void PutNode(NodeInfo node);
  void RemoveNode(const Symbol& name);

  void PutGroup(GroupInfo group);
  void RemoveGroup(const JobKey& key);
  // The group that the podgroup controller would create for pods that name none; put a pod first. It
  // stands in until the object is seen, is ignored while there is one, and goes with the last pod.
  void ImplyGroup(GroupInfo group);

  // The object that owns the group's pods is deleted, so they are about to be. It lasts as long as the group.
  void NoteOwnerDeleted(const JobKey& key);

  void PutQueue(QueueInfo queue);
  void RemoveQueue(const Symbol& name);

  void PutPriorityClass(PriorityClassInfo priority_class);
  void RemovePriorityClass(const Symbol& name);
  const absl::flat_hash_map<Symbol, PriorityClassInfo>& priority_classes() const { return priority_classes_; }

  // For one change to the objects that plugins read. It wakes the jobs that wait for `events`.
  Stores& ChangeStores(ClusterEvents events = kInputChanged) {
    cluster_.scheduling_queue().Broadcast(events);
    return cluster_.stores();
  }

  void PutNamespace(NamespaceInfo info);
  void RemoveNamespace(const Symbol& name);
  // For namespaces that name no queue. Call it before any group is put.
  void SetDefaultQueue(const Symbol& name) { default_queue_ = name; }
  // The queue that is charged when an object of the namespace names this one. Only `default` stands for
  // another.
  Symbol QueueFor(const Symbol& ns, absl::string_view named = kDefaultQueue) const;

  // What became of a plan's writes. Success needs no report, since the watch brings it.

  // The API server answered the bind with a refusal. The task keeps its node, and later plans bring the
  // bind again, with back-off, until it has been refused for a minute.
  void BindRefused(absl::string_view uid, std::string error, absl::Time now);
  // The bind is known not to have happened and will not be sent again. The task is placed anew.
  void BindAbandoned(absl::string_view uid);
  // The pod was not deleted and will not be. It counts as running again, and is left alone for a while.
  void EvictionFailed(absl::string_view uid, absl::Time rest_until);

 private:
  // These may free the node or the job that is left empty.
  void Reassign(Task& task, TaskState state, Node* node);
  void JobChanged(Job* job);

  void ExpectDeletionOfDependents(const PodInfo& owner);
  bool NoteUpdate(Task& known, PodInfo& pod);
  bool UpdateWaitStatusAlone(Task& task, PodInfo& pod);
  void SetGroup(Job& job, std::unique_ptr<GroupInfo> group);
  void ForgetGroup(Job& job);
  void FollowKeptSlots(Job& job, const std::vector<Reservation::Slot>& wanted);
  void ReviewCollected(Job& job, const Symbol* one_more);
  void ResolveQueue(GroupInfo& group) const;
  void ApplyPriorityClasses();
  PriorityClassInfo ClassOf(const GroupInfo* group) const;

  Cluster cluster_;
  absl::flat_hash_map<Symbol, PriorityClassInfo> priority_classes_;
  PriorityClassInfo default_class_;
  Symbol default_queue_{kDefaultQueue};
  absl::flat_hash_map<Symbol, Symbol> namespace_queues_;
};

}  // namespace basalt
