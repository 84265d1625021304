// The cluster's tasks and nodes. Its jobs and queues are in `cluster_jobs.cc`, and the resources that
// plugins derive in `cluster_derived.cc`.
#include "scheduler/model/cluster.h"

#include <algorithm>
#include <span>

#include "absl/strings/numbers.h"
#include "scheduler/base/check.h"
#include "scheduler/model/names.h"
#include "scheduler/model/pod_life.h"

namespace basalt {
namespace {

// Tens of thousands of nodes outgrow the processor's cache, and it cannot guess which one is read next.
void Prefetch(const Node& node) {
  constexpr size_t kCacheLine = 64;
  for (size_t offset = 0; offset < sizeof(Node); offset += kCacheLine)
    __builtin_prefetch(std::as_bytes(std::span(&node, 1)).data() + offset);
}

void ListTask(std::vector<Task*>& tasks, Task& task, uint32_t Task::* slot, int sign) {
  if (sign > 0) {
    task.*slot = static_cast<uint32_t>(tasks.size());
    tasks.push_back(&task);
    return;
  }
  tasks.back()->*slot = task.*slot;
  tasks[task.*slot] = tasks.back();
  tasks.pop_back();
}

int32_t OrdinalOf(absl::string_view name) {
  int32_t ordinal = 0;
  return absl::SimpleAtoi(name.substr(name.rfind('-') + 1), &ordinal) ? ordinal : -1;
}

bool IsPending(const PodInfo& pod) { return !pod.group.empty() && pod.node.empty(); }

template <typename Map, typename Key>
auto* FindOwned(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : std::to_address(found->second);
}

}  // namespace

Node* Cluster::FindNode(const Symbol& name) const { return FindOwned(nodes_by_name_, name); }
Task* Cluster::FindTask(absl::string_view uid) const { return FindOwned(tasks_, uid); }
Job* Cluster::FindJob(const JobKey& key) const { return FindOwned(jobs_, key); }
Queue* Cluster::FindQueue(const Symbol& name) const { return FindOwned(queues_, name); }

const Labels& Cluster::NamespaceLabels(const Symbol& name) const {
  static const Labels kNone;
  const auto found = namespaces_.find(name);
  return found == namespaces_.end() ? kNone : found->second;
}

void Cluster::ForEachNodeChangedSince(uint64_t version, absl::FunctionRef<void(const Node&)> visit) const {
  if (version == 0) {
    // Memory is read faster in this order.
    for (size_t index = 0; index < nodes_.size(); ++index) {
      if (index + 2 < nodes_.size()) Prefetch(*nodes_[index + 2]);
      visit(*nodes_[index]);
    }
    return;
  }
  for (const Node* node = newest_node_; node != nullptr && node->version > version; node = node->older) {
    if (node->older != nullptr) Prefetch(*node->older);
    visit(*node);
  }
}

void Cluster::ForEachNodeRedefinedSince(uint64_t version, absl::FunctionRef<void(const Node&)> visit) const {
  if (last_redefinition_ <= version) return;
  ForEachNodeChangedSince(version, [&](const Node& node) {
    if (node.redefined > version) visit(node);
  });
}

void Cluster::SetObservers(std::vector<ClusterObserver*> observers) {
  observers_ = std::move(observers);
  for (const auto& node : nodes_) {
    if (node->present) ShowNode(*node, +1);
  }
  for (const auto& [key, job] : jobs_) {
    for (ClusterObserver* observer : observers_) observer->OnJobChanged(*this, *job);
  }
}

// Tasks.

void Cluster::Move(Task& task, TaskState state, Node* node, Allocations allocations) {
  BASALT_CHECK((node != nullptr) == (PresenceOf(state) != Presence::kNone));
  Count(task, -1);
  task.state = state;
  task.node = node;
  task.allocations = std::move(allocations);
  Count(task, +1);
}

Task& Cluster::PutTask(PodInfo pod) {
  static const Symbol kRoleKey(kTaskKey);

  // The table's key points into the pod that is about to be replaced.
  auto entry = tasks_.extract(pod.uid);
  const bool entry_existed = !entry.empty();
  std::unique_ptr<Task> owned = entry ? std::move(entry.mapped()) : std::make_unique<Task>();
  Task& task = *owned;
  Count(task, -1);
  if (task.job != nullptr) ListInJob(task, -1);

  // The new pod is counted first, so that a shape which only it has does not go and come.
  if (IsPending(pod)) shares_version_ += pending_shapes_.Count(pod.shape, +1) ? 1 : 0;
  if (entry_existed) Unlist(task);
  task.pod = std::move(pod);
  if (IsNominated(task.pod)) nominated_.emplace(task.pod.spec_priority, &task);
  for (ResourceRule* rule : resource_rules_) rule->OnPod(task, +1);
  const Symbol* role = task.pod.Setting(kRoleKey);
  task.role = role != nullptr ? *role : Symbol();
  task.ordinal = OrdinalOf(task.pod.name);
  task.job = task.pod.group.empty() ? nullptr : &EnsureJob({task.pod.ns, task.pod.group});

  if (task.job != nullptr) ListInJob(task, +1);
  Count(task, +1);
  tasks_.emplace(task.pod.uid, std::move(owned));
  return task;
}

void Cluster::RemoveTask(Task& task) {
  Count(task, -1);
  if (task.job != nullptr) ListInJob(task, -1);
  Unlist(task);
  tasks_.erase(tasks_.find(task.pod.uid));
}

void Cluster::Unlist(Task& task) {
  for (ResourceRule* rule : resource_rules_) rule->OnPod(task, -1);
  if (IsPending(task.pod)) shares_version_ += pending_shapes_.Count(task.pod.shape, -1) ? 1 : 0;
  if (IsNominated(task.pod)) nominated_.erase({task.pod.spec_priority, &task});
}

void Cluster::MoveNominated(int32_t priority) {
  const int32_t before = std::exchange(nominated_from_, priority);
  for (auto each = nominated_.lower_bound({std::min(before, priority), nullptr});
       each != nominated_.end() && each->first < std::max(before, priority); ++each) {
    Task& task = *each->second;
    if (priority < before) {
      Move(task, TaskState::kNominated, FindNode(task.pod.wait_status.nominated_node));
    } else {
      Move(task, TaskState::kDeleted, nullptr);
    }
  }
}

void Cluster::ListInJob(Task& task, int sign) {
  ListTask(task.job->tasks, task, &Task::job_slot, sign);
  dependents_.Count(task, sign);
  if (task.job->sub_groups) task.job->sub_groups->List(task, sign);
  task.job->revision = ++last_revision_;
}

void Cluster::Count(Task& task, int sign) {
  if (sign > 0) task.own_charge = OwnChargeOf(task);
  if (task.node != nullptr) CountOnNode(task, sign);
  if (task.state == TaskState::kReleasing && task.pod.deletion_deadline != kNever) {
    if (sign > 0) {
      deadlines_.emplace(task.pod.deletion_deadline, &task);
    } else {
      deadlines_.erase({task.pod.deletion_deadline, &task});
    }
  }
  if (task.state == TaskState::kPendingEviction) {
    if (sign > 0) {
      pending_evictions_.insert(&task);
    } else {
      pending_evictions_.erase(&task);
    }
  }
  if (task.job != nullptr) CountInJob(task, sign);
}

void Cluster::CountOnNode(Task& task, int sign) {
  Node& node = *task.node;
  const bool capacity_follows_use = node.present && (node.info.cordoned || !node.info.ready);
  if (sign < 0 && node.present) ShowTask(task, -1);
  if (capacity_follows_use) CountCapacity(node, -1);

  ListTask(node.tasks, task, &Task::node_slot, sign);
  node.usage[task.presence()].Apply(task.requests(), sign);
  if (task.presence() != Presence::kReleasing) node.scoring_padding.Apply(task.shape().scoring_padding, sign);
  if (node.present) usage_[task.presence()].Apply(task.charged(), sign);
  if (task.job == nullptr && task.presence() == Presence::kUsed) ++shares_version_;
  Touch(node);

  if (capacity_follows_use) CountCapacity(node, +1);
  if (sign > 0 && node.present) ShowTask(task, +1);
}

void Cluster::ShowTask(const Task& task, int sign) {
  task_removals_ += sign < 0 ? 1 : 0;
  for (ClusterObserver* observer : observers_) {
    if (sign > 0) {
      observer->OnTaskAdded(*this, task);
    } else {
      observer->OnTaskRemoved(*this, task);
    }
  }
}

// Nodes.

Node& Cluster::EnsureNode(const Symbol& name) {
  Node*& node = nodes_by_name_[name];
  if (node != nullptr) return *node;
  if (vacant_indices_.empty()) {
    node = nodes_.emplace_back(std::make_unique<Node>()).get();
    node->index = static_cast<uint32_t>(nodes_.size() - 1);
  } else {
    node = nodes_[vacant_indices_.back()].get();
    vacant_indices_.pop_back();
  }
  node->info.name = name;
  Redefine(*node);
  return *node;
}

void Cluster::PutNode(NodeInfo info) {
  Node& node = EnsureNode(info.name);
  if (node.present) SetPresent(node, false);
  node.info = std::move(info);
  node.info.allocatable.ForEach([](const ResourceName& name, Amount /*amount*/) { name.Pin(); });
  node.has_accelerators = HasAccelerators(node.info.allocatable);
  SetPresent(node, true);
  for (Task* task : std::vector(node.tasks)) Recharge(*task);
}

void Cluster::RemoveNode(Node& node) {
  if (node.present) SetPresent(node, false);
  ++node.removals;
  node.info = NodeInfo{.name = node.name()};
}

void Cluster::Prune(Node& node) {
  if (node.present || !node.tasks.empty() || node.vacant_slots > 0 || nodes_by_name_.erase(node.name()) == 0)
    return;
  node.info.name = Symbol();
  vacant_indices_.push_back(node.index);
}

void Cluster::SetPresent(Node& node, bool present) {
  const int sign = present ? +1 : -1;
  if (!present) ShowNode(node, -1);
  node.present = present;
  node_count_ += sign;
  CountCapacity(node, sign);
  for (const Task* task : node.tasks) usage_[task->presence()].Apply(task->charged(), sign);
  for (const Job* job : with_kept_slots_) {
    for (const KeptSlot& kept : job->kept_slots) {
      if (kept.vacant && kept.slot.node == node.name()) usage_.pipelined.Apply(kept.slot.requests, sign);
    }
  }
  Redefine(node);
  if (present) ShowNode(node, +1);
}

void Cluster::CountCapacity(const Node& node, int sign) {
  capacity_.Apply(node.UsableCapacity(), sign);
  ++shares_version_;
}

void Cluster::ShowNode(const Node& node, int sign) {
  if (sign > 0) {
    for (ClusterObserver* observer : observers_) observer->OnNodeAdded(*this, node);
  }
  for (const Task* task : node.tasks) ShowTask(*task, sign);
  if (node.vacant_slots > 0) {
    for (const Job* job : with_kept_slots_) ShowVacantSlots(*job, &node, sign);
  }
  if (sign < 0) {
    for (ClusterObserver* observer : observers_) observer->OnNodeRemoved(*this, node);
  }
}

void Cluster::Touch(Node& node) {
  node.version = ++nodes_version_;
  if (newest_node_ == &node) return;
  if (node.newer != nullptr) node.newer->older = node.older;
  if (node.older != nullptr) node.older->newer = node.newer;
  node.older = newest_node_;
  node.newer = nullptr;
  if (newest_node_ != nullptr) newest_node_->newer = &node;
  newest_node_ = &node;
}

void Cluster::Redefine(Node& node) {
  Touch(node);
  last_redefinition_ = node.redefined = node.version;
}

void Cluster::SetNamespaceLabels(const Symbol& name, Labels labels) {
  std::vector<const Task*> shown;
  if (!observers_.empty()) {
    for (const auto& [uid, task] : tasks_) {
      if (task->pod.ns == name && task->node != nullptr && task->node->present) shown.push_back(task.get());
    }
  }
  for (const Task* task : shown) ShowTask(*task, -1);
  if (labels.empty()) {
    namespaces_.erase(name);
  } else {
    namespaces_[name] = std::move(labels);
  }
  for (const Task* task : shown) ShowTask(*task, +1);
}

}  // namespace basalt
