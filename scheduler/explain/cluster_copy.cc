#include "scheduler/explain/cluster_copy.h"

namespace basalt::api {
namespace {

constexpr size_t kObjectsPerSlice = 2000;

void CopyDecisions(const Job& from, Job& to) {
  const JobDecisions& decisions = from;
  static_cast<JobDecisions&>(to) = decisions;
  to.may_preempt = from.may_preempt;
}

}  // namespace

void ClusterCopy::PodCopy::NoteAssignment(const Task& task) {
  state = task.state;
  if (task.node == nullptr || node != task.node->name())
    node = task.node != nullptr ? task.node->name() : Symbol();
  bound_at = task.bound_at;
  evicted = task.evicted;
  allocations = task.allocations;
  retry = task.retry ? std::make_unique<RetryState>(*task.retry) : nullptr;
}

void ClusterCopy::PodCopy::Restore(Cluster& cluster) {
  Task& task = cluster.PutTask(std::move(info));
  task.bound_at = bound_at;
  task.evicted = evicted;
  task.retry = std::move(retry);
  cluster.Move(task, state, node.empty() ? nullptr : &cluster.EnsureNode(node), std::move(allocations));
}

bool ClusterCopy::Advance(const Cache& cache) {
  const Cluster& cluster = cache.cluster();
  size_t copied = 0;
  if (!std::exchange(begun_, true)) {
    jobs_.reserve(cluster.jobs().size());
    jobs_left_.reserve(cluster.jobs().size());
    for (const auto& [key, job] : cluster.jobs()) jobs_left_.push_back(key);
    return false;
  }
  for (; !jobs_left_.empty() && copied < kObjectsPerSlice; jobs_left_.pop_back()) {
    const Job* job = cluster.FindJob(jobs_left_.back());
    if (job == nullptr) continue;
    JobCopy& copy = CopyJob(*job);
    copied += 1 + copy.pods.size();
  }
  while (nodes_.size() < cluster.nodes().size() && copied < kObjectsPerSlice) {
    CopyNode(*cluster.nodes()[nodes_.size()]);
    copied += 1 + nodes_.back().pods.size();
  }
  if (copied > 0) return false;
  // They have no version, so they are a turn older than the rest.
  if (!stores_) {
    stores_ = cluster.stores();
    return false;
  }
  Finish(cache);
  return true;
}

ClusterCopy::JobCopy& ClusterCopy::CopyJob(const Job& job) {
  std::unique_ptr<JobCopy>& copy = jobs_[job.key];
  if (copy && copy->job.revision == job.revision) return *copy;
  copy = std::make_unique<JobCopy>();
  copy->job.revision = job.revision;
  copy->job.priority = job.priority;
  if (job.group) copy->job.group = std::make_unique<GroupInfo>(*job.group);
  copy->pods.reserve(job.tasks.size());
  for (const Task* task : job.tasks) copy->pods.emplace_back(PodCopy{task->pod}).NoteAssignment(*task);
  namespaces_.insert(job.key.ns);
  return *copy;
}

void ClusterCopy::CopyNode(const Node& node) {
  if (node.index >= nodes_.size()) nodes_.resize(node.index + 1);
  NodeCopy& copy = nodes_[node.index];
  if (copy.version == node.version) return;
  copy = {node.version, node.present ? std::optional(node.info) : std::nullopt};
  for (const Task* task : node.tasks) {
    if (task->job != nullptr) continue;
    copy.pods.emplace_back(PodCopy{task->pod}).NoteAssignment(*task);
    namespaces_.insert(task->pod.ns);
  }
}

void ClusterCopy::Finish(const Cache& cache) {
  const Cluster& cluster = cache.cluster();
  for (const auto& node : cluster.nodes()) CopyNode(*node);
  for (const auto& [key, job] : cluster.jobs()) {
    JobCopy& copy = CopyJob(*job);
    copy.exists = true;
    CopyDecisions(*job, copy.job);
    copy.job.kept_slots = job->kept_slots;
    if (job->former_queue != nullptr) copy.former_queue = job->former_queue->name();
    for (size_t i = 0; i < copy.pods.size(); ++i) copy.pods[i].NoteAssignment(*job->tasks[i]);
  }
  for (const Symbol& ns : namespaces_)
    namespace_labels_.push_back({ns, cluster.NamespaceLabels(ns), cache.QueueFor(ns)});
  for (const auto& [name, queue] : cluster.queues()) {
    if (queue->present) queues_.push_back(queue->info);
  }
  for (const auto& [name, each] : cache.priority_classes()) priority_classes_.push_back(each);
}

void ClusterCopy::Fill(Cache& cache) && {
  Cluster& cluster = cache.cluster();
  for (PriorityClassInfo& each : priority_classes_) cache.PutPriorityClass(std::move(each));
  for (QueueInfo& queue : queues_) cache.PutQueue(std::move(queue));
  for (NamespaceInfo& each : namespace_labels_) cache.PutNamespace(std::move(each));
  cluster.stores() = *std::move(stores_);
  for (NodeCopy& node : nodes_) {
    if (node.info) cache.PutNode(*std::move(node.info));
    for (PodCopy& pod : node.pods) pod.Restore(cluster);
  }
  for (auto& [key, copy] : jobs_) {
    if (!copy->exists) continue;
    Job& job = cluster.EnsureJob(key);
    CopyDecisions(copy->job, job);
    cluster.SetGroup(job, std::move(copy->job.group), copy->job.priority);
    cluster.SetFormerQueue(job, copy->former_queue);
    cluster.SetKeptSlots(job, std::move(copy->job.kept_slots));
    for (PodCopy& pod : copy->pods) pod.Restore(cluster);
    copy.reset();
  }
  // Only now is the capacity whole, on which a job's place in line depends.
  for (const auto& [key, job] : cluster.jobs()) cluster.UpdateTotals(*job);
}

}  // namespace basalt::api
