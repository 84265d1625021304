// The resources that `ResourceRule`s add to pods and nodes.
#include <algorithm>

#include "scheduler/model/cluster.h"

namespace basalt {
namespace {

void AddFlavors(const NodeInfo& node, Resources& resources) {
  for (const auto& [resource, flavor] : node.flavors) resources.Set(flavor, resources[resource]);
}

}  // namespace

void Cluster::SetResourceRules(std::vector<ResourceRule*> rules) {
  resource_rules_ = std::move(rules);
  for (ResourceRule* rule : resource_rules_) {
    for (const auto& [uid, task] : tasks_) rule->OnPod(*task, +1);
  }
}

void Cluster::Derive(PodInfo& pod) const {
  if (pod.stated_shape) pod.shape = std::exchange(pod.stated_shape, nullptr);
  std::optional<Shape> shape;
  for (const ResourceRule* rule : resource_rules_) {
    if (rule->Concerns(pod)) rule->DeriveShape(pod, shape ? *shape : shape.emplace(*pod.shape));
  }
  if (shape && *shape != *pod.shape)
    pod.stated_shape = std::exchange(pod.shape, Shape::Intern(*std::move(shape)));
}

void Cluster::Derive(NodeInfo& node) const {
  const Resources stated = node.allocatable -= node.derived;
  node.flavors.clear();
  for (const ResourceRule* rule : resource_rules_) rule->DeriveNode(node);
  AddFlavors(node, node.allocatable);
  node.derived = node.allocatable - stated;
}

bool Cluster::AnyRuleConcerns(const PodInfo& pod) const {
  return std::ranges::any_of(resource_rules_,
                             [&pod](const ResourceRule* rule) { return rule->Concerns(pod); });
}

Resources Cluster::ChargeOn(const Task& task, const Node& node) const {
  Resources charge = task.requests();
  for (const ResourceRule* rule : resource_rules_) {
    if (rule->Concerns(task.pod)) rule->AddCharge(task, node, charge);
  }
  AddFlavors(node.info, charge);
  return charge;
}

std::unique_ptr<const Resources> Cluster::OwnChargeOf(const Task& task) const {
  if (task.node == nullptr || !AnyRuleConcerns(task.pod)) return nullptr;
  Resources charge = ChargeOn(task, *task.node);
  return charge == task.requests() ? nullptr : std::make_unique<const Resources>(std::move(charge));
}

void Cluster::Recharge(Task& task) {
  const std::unique_ptr<const Resources> charge = OwnChargeOf(task);
  if ((charge ? *charge : task.requests()) == task.charged()) return;
  Move(task, task.state, task.node);
  if (task.job == nullptr) return;
  scheduling_queue_.Report(*task.job);
  scheduling_queue_.Broadcast(UpdateTotals(*task.job) | kQuotaChanged | kVictimsChanged);
}

void Cluster::Rederive(Task& task) {
  if (task.pod.stated_shape || AnyRuleConcerns(task.pod)) {
    PodInfo pod = task.pod;
    Derive(pod);
    if (pod.shape != task.pod.shape) {
      PutTask(std::move(pod));

      if (task.node != nullptr) scheduling_queue_.Broadcast(kResourcesFreed | kVictimsChanged);
      if (task.job != nullptr) {
        task.job->changed = true;
        scheduling_queue_.Broadcast(UpdateTotals(*task.job));
      }
    }
  }
  Recharge(task);
  if (task.job != nullptr && task.pod.node.empty()) scheduling_queue_.Activate(*task.job);
}

void Cluster::Rederive(Node& node) {
  if (!node.present) return;
  NodeInfo info = node.info;
  Derive(info);
  if (info != node.info) {
    PutNode(std::move(info));
  } else {
    Touch(node);
  }
}

absl::Time Cluster::RefreshDerived(absl::Time now, bool everything) {
  Outdated outdated{.everything = everything};
  for (ResourceRule* rule : resource_rules_) rule->Refresh(*this, stores_, now, outdated);
  if (outdated.everything) {
    for (const auto& node : nodes_) Rederive(*node);
    // The order of a hash table must not reach the order of a node's tasks.
    std::vector<Task*> tasks;
    for (const auto& [uid, task] : tasks_) {
      if (task->pod.stated_shape || task->own_charge || AnyRuleConcerns(task->pod))
        tasks.push_back(task.get());
    }
    std::ranges::sort(tasks, {}, [](const Task* task) -> const std::string& { return task->pod.uid; });
    for (Task* task : tasks) Rederive(*task);
  }
  for (const Symbol& name : outdated.nodes) {
    if (Node* node = FindNode(name)) Rederive(*node);
  }
  for (const Symbol& name : outdated.freed_nodes) {
    if (Node* node = FindNode(name)) Touch(*node);
  }
  for (const Task* task : outdated.tasks) Rederive(*FindTask(task->pod.uid));
  if (outdated.everything || !outdated.nodes.empty()) outdated.events |= kNodesChanged;
  if (outdated.events != 0) scheduling_queue_.Broadcast(outdated.events);
  return outdated.refresh_at;
}

}  // namespace basalt
