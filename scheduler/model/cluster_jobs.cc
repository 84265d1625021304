// The cluster's jobs and queues, and their totals.
#include <algorithm>

#include "scheduler/model/cluster.h"
#include "scheduler/model/queue_tree.h"

namespace basalt {
namespace {

bool IsMember(const Task& task) { return task.assigned() || task.state == TaskState::kSucceeded; }

void ChargeUsage(Queue& queue, const Task& task, int sign) {
  // A stuck task is no longer its queue's doing, but must not lift the queue over its capability.
  const Presence presence = task.terminating() ? Presence::kReleasing : task.presence();
  if (presence == Presence::kNone) return;
  for (Queue* level = &queue; level != nullptr; level = level->parent)
    level->usage[presence].Apply(task.charged(), sign);
}

void ChargeQueue(Queue& queue, int32_t priority, const Task& task, int sign) {
  if (task.assigned()) queue.buckets[priority].allocated.Apply(task.charged(), sign);
  ChargeUsage(queue, task, sign);
}

void IndexInBucket(Job& job, bool listed) {
  Queue::PriorityBucket& bucket = job.queue->buckets[job.priority];
  const auto list = [&job](absl::flat_hash_set<Job*>& jobs, bool belongs) {
    if (belongs) {
      jobs.insert(&job);
    } else {
      jobs.erase(&job);
    }
  };
  list(bucket.assigned, listed && job.assigned() > 0);
  list(bucket.elastic, listed && job.assigned() > 0 && job.members() > job.min_member());
}

std::vector<Job::Role> CountRoles(const Job& job) {
  std::vector<Job::Role> roles;
  if (!job.group) return roles;
  int64_t sum = 0;
  for (const auto& [name, stated] : job.spec().min_role_members) {
    const auto minimum = static_cast<int32_t>(
        std::max<int64_t>(0, stated - std::ranges::count(job.persisted.collected, name)));
    sum += minimum;
    const auto members = std::ranges::count_if(
        job.tasks, [&role = name](const Task* task) { return task->role == role && IsMember(*task); });
    roles.push_back({name, minimum, static_cast<int32_t>(members)});
  }
  if (sum > job.min_member()) roles.clear();
  return roles;
}

void DivideIntoSubGroups(Job& job) {
  const bool has_policies = job.group && !job.spec().sub_group_policies.empty();
  if (job.sub_groups ? has_policies && job.sub_groups->policies() == job.spec().sub_group_policies
                     : !has_policies)
    return;
  job.sub_groups = has_policies ? std::make_unique<SubGroups>(job.spec().sub_group_policies) : nullptr;
  for (Task* task : job.tasks) {
    task->sub_group = nullptr;
    if (has_policies) job.sub_groups->List(*task, +1);
    if (task->sub_group != nullptr && IsMember(*task)) job.sub_groups->Count(*task, +1);
  }
}

// The part of `minResources` that is for pods which wait or have yet to come.
Resources StillToUse(const Job& job, const Resources& capacity) {
  Resources unused = job.spec().min_resources->Excess(job.allocated.total());
  if (unused.empty()) return unused;
  const Resources to_use =
      unused.Excess(job.persisted.succeeded + job.failed.total()).Max(unused.Min(job.waiting.total()));
  // Made-up names would swell the queue's totals, and slow everyone down.
  Resources known;
  to_use.ForEach([&](const ResourceName& name, Amount amount) {
    if (capacity[name] > 0 || job.queue->info.capability[name] != kUnlimited) known.Set(name, amount);
  });
  return known;
}

Demand DemandOf(const Job& job, const Resources& capacity) {
  Demand demand;
  if (job.charged_queue() == nullptr) return demand;
  // A victim's share must not pass to others in the moment before its pods are made again.
  demand.request = job.allocated.total() + job.releasing.total();
  if (!job.group) {
    demand.within_minimum = job.allocated.total();
    return demand;
  }
  for (const KeptSlot& kept : job.kept_slots) {
    if (kept.vacant) demand.request += kept.slot.requests;
  }
  if (!job.infeasible) demand.request += job.waiting.total();
  if (!job.spec().min_resources) return demand;
  demand.within_minimum = job.allocated.total().Min(*job.spec().min_resources);
  // Tasks that are pipelined without a reservation compete for their nodes anew in each session.
  const bool only_pipelined =
      job.assigned() == job.count(TaskState::kPipelined) && job.persisted.reservation.empty();
  if (job.at_work() && (!only_pipelined || job.count(TaskState::kPendingEviction) > 0)) {
    demand.inqueue = demand.kept = StillToUse(job, capacity);
  } else if (job.admitted && !job.inadmissible && !job.infeasible && !job.expects_no_pods()) {
    demand.inqueue = StillToUse(job, capacity);
  }
  return demand;
}

}  // namespace

void Cluster::CountInJob(const Task& task, int sign) {
  Job& job = *task.job;
  job.counts[static_cast<size_t>(task.state)] += sign;
  if (task.assigned()) job.allocated.Apply(task.charged(), sign);
  if (task.state == TaskState::kWaiting) job.waiting.Apply(task.requests(), sign);
  if (task.presence() == Presence::kReleasing) job.releasing.Apply(task.charged(), sign);
  if (task.state == TaskState::kFailed) job.failed.Apply(task.requests(), sign);
  if (IsMember(task)) {
    job.CountTies(task, sign);
    if (task.sub_group != nullptr) job.sub_groups->Count(task, sign);
    const auto role = std::ranges::find(job.roles, task.role, &Job::Role::name);
    if (role != job.roles.end()) role->members += sign;
  }
  if (job.former_queue != nullptr) ChargeUsage(*job.former_queue, task, sign);
  if (job.queue == nullptr) return;
  ChargeQueue(*job.queue, job.priority, task, sign);
  if (IsMember(task)) IndexInBucket(job, true);
}

Job& Cluster::EnsureJob(const JobKey& key) {
  std::unique_ptr<Job>& job = jobs_[key];
  if (job) return *job;
  job = std::make_unique<Job>();
  job->key = key;
  job->revision = ++last_revision_;
  return *job;
}

void Cluster::SetGroup(Job& job, std::unique_ptr<GroupInfo> group, int32_t priority) {
  SetFormerQueue(job, Symbol());
  Queue* const old_queue = job.queue;
  const bool moves = old_queue == nullptr || !group || group->spec.queue != old_queue->name();
  if (moves) ShowTasks(job, -1);

  if (old_queue != nullptr) CountInQueue(job, -1);
  job.group = std::move(group);
  job.queue = job.group ? &EnsureQueue(job.spec().queue) : nullptr;
  job.priority = priority;
  job.roles = CountRoles(job);
  DivideIntoSubGroups(job);
  job.revision = ++last_revision_;
  if (job.queue != nullptr) CountInQueue(job, +1);
  if (moves) ShowTasks(job, +1);
  if (old_queue != nullptr) Prune(*old_queue);
}

void Cluster::SetFormerQueue(Job& job, const Symbol& name) {
  Queue* const old_queue = job.former_queue;
  if (name == (old_queue != nullptr ? old_queue->name() : Symbol())) return;
  ShowTasks(job, -1);
  if (old_queue != nullptr) CountInFormerQueue(job, -1);
  job.former_queue = name.empty() ? nullptr : &EnsureQueue(name);
  if (job.former_queue != nullptr) CountInFormerQueue(job, +1);
  ShowTasks(job, +1);
  if (old_queue != nullptr) Prune(*old_queue);
}

void Cluster::ShowTasks(const Job& job, int sign) {
  for (const Task* task : job.tasks) {
    if (task->node != nullptr && task->node->present) ShowTask(*task, sign);
  }
  ShowVacantSlots(job, nullptr, sign);
}

void Cluster::CountDemand(Queue& queue, const Demand& demand, int sign) {
  for (Queue* level = &queue; level != nullptr; level = level->parent) level->demand.Apply(demand, sign);
  demand_.Apply(demand, sign);
}

void Cluster::CountInFormerQueue(Job& job, int sign) {
  Queue& queue = *job.former_queue;
  for (const Task* task : job.tasks) ChargeUsage(queue, *task, sign);
  CountDemand(queue, job.demand, sign);
  queue.former_jobs += sign;
  ++shares_version_;
}

void Cluster::CountInQueue(Job& job, int sign) {
  Queue& queue = *job.queue;
  for (const Task* task : job.tasks) ChargeQueue(queue, job.priority, *task, sign);
  CountVacantSlots(job, sign);
  IndexInBucket(job, sign > 0);
  CountDemand(queue, job.demand, sign);
  ++shares_version_;

  Queue::PriorityBucket& bucket = queue.buckets[job.priority];
  bucket.demand.Apply(job.demand, sign);
  bucket.job_count += sign;
  if (bucket.job_count == 0) queue.buckets.erase(job.priority);
}

ClusterEvents Cluster::UpdateTotals(Job& job) {
  ClusterEvents observed = 0;
  for (ClusterObserver* observer : observers_) observed |= observer->OnJobChanged(*this, job);
  Demand demand = DemandOf(job, capacity());
  if (demand == job.demand) return observed;
  const Demand old = std::exchange(job.demand, std::move(demand));
  const auto replace = [&](DemandTotal& total) {
    total.Apply(old, -1);
    total.Apply(job.demand, +1);
  };
  if (job.queue != nullptr) replace(job.queue->buckets[job.priority].demand);
  for (Queue* level = job.charged_queue(); level != nullptr; level = level->parent) replace(level->demand);
  replace(demand_);
  if (old.request != job.demand.request) ++shares_version_;
  const bool shrank =
      old.request.FirstAbove(job.demand.request) ||
      (old.within_minimum + old.inqueue).FirstAbove(job.demand.within_minimum + job.demand.inqueue) ||
      (!old.kept.empty() && !job.at_work());
  return observed | (shrank ? kQuotaChanged : 0) |
         (job.demand.request.FirstAbove(old.request) ? kDemandGrew : 0);
}

void Cluster::Prune(Job& job) {
  if (job.group || !job.tasks.empty()) return;
  SetFormerQueue(job, Symbol());
  scheduling_queue_.Forget(job);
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
  const bool is_new_leaf = !queue.present && queue.buckets.empty() && queue.former_jobs == 0 &&
                           !named_parents_.contains(info.name);
  queue.info = std::move(info);
  queue.present = true;
  if (queue_tree_ && moves) is_new_leaf ? LinkLeaf(queue) : LinkQueues();
  ++queues_version_;
  ++shares_version_;
}

void Cluster::RemoveQueue(Queue& queue) {
  queue.info = QueueInfo{.name = queue.name()};
  queue.present = false;
  if (queue_tree_) LinkQueues();
  ++queues_version_;
  ++shares_version_;
  Prune(queue);
}

void Cluster::SetQueueTree(bool on) {
  if (std::exchange(queue_tree_, on) != on) LinkQueues();
}

// Nothing else moves, so a thousand new queues need not link the whole tree a thousand times.
void Cluster::LinkLeaf(Queue& queue) {
  TreePlace place = PlaceInTree(*this, queue);
  named_parents_.insert(ParentNameOf(queue));
  queue.parent = place.parent;
  queue.tree_fault = std::move(place.fault);
  if (queue.parent == nullptr) return;
  std::vector<Queue*>& siblings = queue.parent->children;
  siblings.insert(std::ranges::lower_bound(siblings, queue.name(), {}, &Queue::name), &queue);
}

void Cluster::LinkQueues() {
  named_parents_.clear();
  std::vector<std::pair<Queue*, TreePlace>> places;
  bool totals_move = false;
  for (const auto& [name, queue] : queues_) {
    places.emplace_back(queue.get(), queue_tree_ ? PlaceInTree(*this, *queue) : TreePlace{});
    named_parents_.insert(ParentNameOf(*queue));
    const bool counts = !queue->buckets.empty() || queue->former_jobs > 0 || !queue->children.empty();
    totals_move |= counts && places.back().second.parent != queue->parent;
  }
  const auto count_jobs = [&](int sign) {
    for (const auto& [key, job] : jobs_) {
      if (job->queue != nullptr) CountInQueue(*job, sign);
      if (job->former_queue != nullptr) CountInFormerQueue(*job, sign);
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
  if (!queue.present && queue.buckets.empty() && queue.former_jobs == 0)
    queues_.erase(queues_.find(queue.name()));
}

}  // namespace basalt
