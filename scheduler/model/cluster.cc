#include "scheduler/model/cluster.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "scheduler/model/check.h"
#include "scheduler/model/queue_tree.h"

namespace basalt {
namespace {

// Totals are kept by taking an object's share out (sign -1), changing it, and putting it back (sign +1).
void Apply(Tally& tally, const Resources& resources, int sign) {
  if (sign > 0) {
    tally.Add(resources);
  } else {
    tally.Subtract(resources);
  }
}

void Apply(DemandTotal& total, const Demand& demand, int sign) {
  if (sign > 0) {
    total.Add(demand);
  } else {
    total.Subtract(demand);
  }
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

bool IsMember(const Task& task) { return task.seated() || task.state == TaskState::kSucceeded; }

void ChargeQueue(Queue& queue, int32_t priority, const Task& task, int sign) {
  if (task.seated()) Apply(queue.bands[priority].allocated, task.requests(), sign);
  // A stuck task is no longer its queue's doing, but must not lift the queue over its capability.
  const Presence presence = task.terminating() ? Presence::kLeaving : task.presence();
  if (presence == Presence::kNone) return;
  for (Queue* level = &queue; level != nullptr; level = level->parent)
    Apply(level->usage[presence], task.requests(), sign);
}

void IndexInBand(Job& job, bool listed) {
  Queue::Band& band = job.queue->bands[job.priority];
  const auto list = [&job](absl::flat_hash_set<Job*>& jobs, bool belongs) {
    if (belongs) {
      jobs.insert(&job);
    } else {
      jobs.erase(&job);
    }
  };
  list(band.seated, listed && job.seated() > 0);
  list(band.elastic, listed && job.seated() > 0 && job.members() > job.min_member());
}

std::vector<Job::Role> CountRoles(const Job& job) {
  std::vector<Job::Role> roles;
  if (!job.group) return roles;
  int64_t sum = 0;
  for (const auto& [name, minimum] : job.spec().min_role_members) {
    sum += minimum;
    const auto members = std::ranges::count_if(
        job.tasks, [&role = name](const Task* task) { return task->role == role && IsMember(*task); });
    roles.push_back({name, minimum, static_cast<int32_t>(members)});
  }
  if (sum > job.min_member()) roles.clear();
  return roles;
}

Demand DemandOf(const Job& job) {
  Demand demand;
  if (!job.group) return demand;
  // A victim's share must not pass to others in the moment before its pods are made again.
  demand.wanted = job.allocated.total() + job.leaving.total();
  if (!job.fits_nowhere) demand.wanted += job.waiting.total();
  if (const std::optional<Resources>& minimum = job.spec().min_resources) {
    demand.firm = job.allocated.total().Min(*minimum);
    // Room is promised only to a job that may yet come to use it.
    const bool incomplete =
        !job.started || job.Missing() > 0 || job.count(TaskState::kWaiting) + job.count(TaskState::kHeld) > 0;
    if (job.admitted && incomplete && !job.blocked && !job.fits_nowhere) {
      demand.promised = minimum->Excess(job.allocated.total());
    }
  }
  return demand;
}

// A job that could never start, or that is held back by its owner, must not block a whole queue.
bool BelongsInLine(const Job& job, const Resources& capacity) {
  if (job.queue == nullptr || !job.queue->info.fifo || job.started || job.finished()) return false;
  const bool has_minimum = job.MissingWithoutHeld() == 0 && job.members() > job.count(TaskState::kHeld);
  const bool scaled_to_zero = job.tasks.empty() && job.memory.had_minimum;
  if (has_minimum || scaled_to_zero || job.fits_nowhere || job.count(TaskState::kGated) > 0) return false;
  return !job.spec().min_resources.value_or(Resources()).FindFirst([&](ResourceName name, Amount amount) {
    return amount > std::min(capacity[name], job.queue->info.capability[name]);
  });
}

Resources UsableCapacity(const Node& node) {
  if (node.info.ready && !node.info.cordoned) return node.info.allocatable;
  return node.info.allocatable.Min(node.usage.staying.total());
}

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

const absl::btree_map<Symbol, BudgetInfo>& Cluster::BudgetsIn(const Symbol& ns) const {
  static const absl::btree_map<Symbol, BudgetInfo> kNone;
  const auto found = budgets_.find(ns);
  return found == budgets_.end() ? kNone : found->second;
}

void Cluster::PutBudget(BudgetInfo budget) {
  BudgetInfo& stored = budgets_[budget.ns][budget.name];
  stored = std::move(budget);
}

void Cluster::RemoveBudget(const Symbol& ns, const Symbol& name) {
  auto& budgets = budgets_[ns];
  budgets.erase(name);
  if (budgets.empty()) budgets_.erase(ns);
}

const absl::btree_map<Symbol, QuotaInfo>& Cluster::QuotasIn(const Symbol& ns) const {
  static const absl::btree_map<Symbol, QuotaInfo> kNone;
  const auto found = quotas_.find(ns);
  return found == quotas_.end() ? kNone : found->second;
}

void Cluster::PutQuota(QuotaInfo quota) {
  QuotaInfo& stored = quotas_[quota.ns][quota.name];
  stored = std::move(quota);
}

void Cluster::RemoveQuota(const Symbol& ns, const Symbol& name) {
  auto& quotas = quotas_[ns];
  quotas.erase(name);
  if (quotas.empty()) quotas_.erase(ns);
}

void Cluster::ForEachNodeChangedSince(uint64_t version, absl::FunctionRef<void(const Node&)> visit) const {
  for (const Node* node = newest_node_; node != nullptr && node->version > version; node = node->older)
    visit(*node);
}

void Cluster::ForEachNodeRedefinedSince(uint64_t version, absl::FunctionRef<void(const Node&)> visit) const {
  if (last_redefinition_ <= version) return;
  if (version == 0) {
    for (const auto& node : nodes_) visit(*node);  // Memory is read faster in this order.
    return;
  }
  ForEachNodeChangedSince(version, [&](const Node& node) {
    if (node.redefined > version) visit(node);
  });
}

void Cluster::SetObservers(std::vector<ClusterObserver*> observers) {
  observers_ = std::move(observers);
  for (const auto& node : nodes_) {
    if (node->present) ShowNode(*node, +1);
  }
}

// Tasks.

void Cluster::Move(Task& task, TaskState state, Node* node) {
  BASALT_CHECK((node != nullptr) == (PresenceOf(state) != Presence::kNone));
  Count(task, -1);
  task.state = state;
  task.node = node;
  Count(task, +1);
}

Task& Cluster::PutTask(PodInfo pod) {
  static const Symbol kRoleKey("volcano.sh/task-spec");

  // The table's key points into the pod that is about to be replaced.
  auto entry = tasks_.extract(pod.uid);
  std::unique_ptr<Task> owned = entry ? std::move(entry.mapped()) : std::make_unique<Task>();
  Task& task = *owned;
  Count(task, -1);
  if (task.job != nullptr) ListInJob(task, -1);

  task.pod = std::move(pod);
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
  tasks_.erase(tasks_.find(task.pod.uid));
}

void Cluster::ListInJob(Task& task, int sign) {
  ListTask(task.job->tasks, task, &Task::job_slot, sign);
  task.job->revision = ++last_revision_;
}

void Cluster::Count(Task& task, int sign) {
  if (task.node != nullptr) CountOnNode(task, sign);
  if (task.state == TaskState::kLeaving && task.pod.deletion_deadline != kNever) {
    if (sign > 0) {
      deadlines_.emplace(task.pod.deletion_deadline, &task);
    } else {
      deadlines_.erase({task.pod.deletion_deadline, &task});
    }
  }
  if (task.state == TaskState::kYielding) {
    if (sign > 0) {
      yielding_.insert(&task);
    } else {
      yielding_.erase(&task);
    }
  }
  if (task.job == nullptr) return;

  Job& job = *task.job;
  job.counts[static_cast<size_t>(task.state)] += sign;
  if (task.seated()) Apply(job.allocated, task.requests(), sign);
  if (task.state == TaskState::kWaiting) Apply(job.waiting, task.requests(), sign);
  if (task.presence() == Presence::kLeaving) Apply(job.leaving, task.requests(), sign);
  if (IsMember(task)) {
    const auto role = std::ranges::find(job.roles, task.role, &Job::Role::name);
    if (role != job.roles.end()) role->members += sign;
  }
  if (job.queue == nullptr) return;
  ChargeQueue(*job.queue, job.priority, task, sign);
  if (IsMember(task)) IndexInBand(job, true);
}

void Cluster::CountOnNode(Task& task, int sign) {
  Node& node = *task.node;
  const bool capacity_follows_use = node.present && (node.info.cordoned || !node.info.ready);
  if (sign < 0 && node.present) ShowTask(task, -1);
  if (capacity_follows_use) CountCapacity(node, -1);

  ListTask(node.tasks, task, &Task::node_slot, sign);
  Apply(node.usage[task.presence()], task.requests(), sign);
  if (task.presence() != Presence::kLeaving) Apply(node.scoring_padding, task.shape().scoring_padding, sign);
  if (node.present) Apply(usage_[task.presence()], task.requests(), sign);
  Touch(node);

  if (capacity_follows_use) CountCapacity(node, +1);
  if (sign > 0 && node.present) ShowTask(task, +1);
}

void Cluster::ShowTask(const Task& task, int sign) {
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
  SetPresent(node, true);
}

void Cluster::RemoveNode(Node& node) {
  if (node.present) SetPresent(node, false);
  node.info = NodeInfo{.name = node.name()};
}

void Cluster::Prune(Node& node) {
  if (node.present || !node.tasks.empty() || nodes_by_name_.erase(node.name()) == 0) return;
  node.info.name = Symbol();
  vacant_indices_.push_back(node.index);
}

void Cluster::SetPresent(Node& node, bool present) {
  const int sign = present ? +1 : -1;
  if (!present) ShowNode(node, -1);
  node.present = present;
  node_count_ += sign;
  CountCapacity(node, sign);
  for (const Task* task : node.tasks) Apply(usage_[task->presence()], task->requests(), sign);
  Redefine(node);
  if (present) ShowNode(node, +1);
}

void Cluster::CountCapacity(const Node& node, int sign) {
  Apply(capacity_, UsableCapacity(node), sign);
  ++shares_version_;
}

void Cluster::ShowNode(const Node& node, int sign) {
  if (sign > 0) {
    for (ClusterObserver* observer : observers_) observer->OnNodeAdded(*this, node);
  }
  for (const Task* task : node.tasks) ShowTask(*task, sign);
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

// Jobs and queues.

Job& Cluster::EnsureJob(const JobKey& key) {
  std::unique_ptr<Job>& job = jobs_[key];
  if (!job) job = std::make_unique<Job>(Job{.key = key, .revision = ++last_revision_});
  return *job;
}

void Cluster::SetGroup(Job& job, std::unique_ptr<GroupInfo> group, int32_t priority) {
  Queue* const old_queue = job.queue;
  const bool moves = old_queue == nullptr || !group || group->spec.queue != old_queue->name();
  const auto show_tasks = [&](int sign) {
    for (const Task* task : job.tasks) {
      if (task->node != nullptr && task->node->present) ShowTask(*task, sign);
    }
  };
  if (moves) show_tasks(-1);
  if (std::exchange(job.in_line, false)) old_queue->line.erase(&job);
  if (old_queue != nullptr) CountInQueue(job, -1);
  job.group = std::move(group);
  job.queue = job.group ? &EnsureQueue(job.spec().queue) : nullptr;
  job.priority = priority;
  job.roles = CountRoles(job);
  job.revision = ++last_revision_;
  if (job.queue != nullptr) CountInQueue(job, +1);
  if (moves) show_tasks(+1);
  if (old_queue != nullptr) Prune(*old_queue);
}

void Cluster::CountInQueue(Job& job, int sign) {
  Queue& queue = *job.queue;
  for (const Task* task : job.tasks) ChargeQueue(queue, job.priority, *task, sign);
  IndexInBand(job, sign > 0);
  for (Queue* level = &queue; level != nullptr; level = level->parent) Apply(level->demand, job.demand, sign);
  ++shares_version_;

  Queue::Band& band = queue.bands[job.priority];
  Apply(band.demand, job.demand, sign);
  band.job_count += sign;
  if (band.job_count == 0) queue.bands.erase(job.priority);
}

Changes Cluster::UpdateLine(Job& job) const {
  if (job.in_line == BelongsInLine(job, capacity())) return 0;
  job.in_line = !job.in_line;
  if (!job.in_line) {
    job.queue->line.erase(&job);
    return kQuotaChanged;
  }
  // The job that it displaces at the head has quota to give back.
  const auto place = job.queue->line.insert(&job).first;
  return place == job.queue->line.begin() && job.queue->line.size() > 1 ? kQuotaChanged : 0;
}

Changes Cluster::Settle(Job& job) {
  const Changes in_line = UpdateLine(job);
  Demand demand = DemandOf(job);
  if (demand == job.demand) return in_line;
  const Demand old = std::exchange(job.demand, std::move(demand));
  if (job.queue != nullptr) {
    const auto replace = [&](DemandTotal& total) {
      total.Subtract(old);
      total.Add(job.demand);
    };
    replace(job.queue->bands[job.priority].demand);
    for (Queue* level = job.queue; level != nullptr; level = level->parent) replace(level->demand);
  }
  if (old.wanted != job.demand.wanted) ++shares_version_;
  const bool shrank = old.wanted.FirstAbove(job.demand.wanted) ||
                      (old.firm + old.promised).FirstAbove(job.demand.firm + job.demand.promised);
  return in_line | (shrank ? kQuotaChanged : 0) |
         (job.demand.wanted.FirstAbove(old.wanted) ? kDemandGrew : 0);
}

void Cluster::Prune(Job& job) {
  if (job.group || !job.tasks.empty()) return;
  agenda_.Forget(job);
  jobs_.erase(jobs_.find(job.key));
}

Queue& Cluster::EnsureQueue(const Symbol& name) {
  std::unique_ptr<Queue>& queue = queues_[name];
  if (!queue) queue = std::make_unique<Queue>(Queue{.info = {.name = name}});
  return *queue;
}

void Cluster::PutQueue(QueueInfo info) {
  Queue& queue = EnsureQueue(info.name);
  const bool moves = !queue.present || queue.info.parent != info.parent;
  queue.info = std::move(info);
  queue.present = true;
  if (queue_tree_ && moves) LinkQueues();
  ++shares_version_;
}

void Cluster::RemoveQueue(Queue& queue) {
  queue.info = QueueInfo{.name = queue.name()};
  queue.present = false;
  if (queue_tree_) LinkQueues();
  ++shares_version_;
  Prune(queue);
}

void Cluster::SetQueueTree(bool on) {
  if (std::exchange(queue_tree_, on) != on) LinkQueues();
}

void Cluster::LinkQueues() {
  std::vector<std::pair<Queue*, TreePlace>> places;
  bool totals_move = false;
  for (const auto& [name, queue] : queues_) {
    places.emplace_back(queue.get(), queue_tree_ ? PlaceInTree(*this, *queue) : TreePlace{});
    const bool counts = !queue->bands.empty() || !queue->children.empty();
    totals_move |= counts && places.back().second.parent != queue->parent;
  }
  const auto count_jobs = [&](int sign) {
    for (const auto& [key, job] : jobs_) {
      if (job->queue != nullptr) CountInQueue(*job, sign);
    }
  };
  if (totals_move) count_jobs(-1);
  for (const auto& [name, queue] : queues_) queue->children.clear();
  for (auto& [queue, place] : places) {
    queue->parent = place.parent;
    queue->tree_fault = std::move(place.fault);
    if (queue->parent != nullptr) queue->parent->children.push_back(queue);
  }
  if (totals_move) count_jobs(+1);
  ++shares_version_;
}

void Cluster::Prune(Queue& queue) {
  if (!queue.present && queue.bands.empty()) queues_.erase(queues_.find(queue.name()));
}

}  // namespace basalt
