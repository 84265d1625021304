#include "plugins/task_topology/buckets.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "scheduler/model/pod_life.h"

namespace basalt {
namespace {

// Volcano's measure: a core, a device and about a GiB weigh the same.
Amount Bulk(const Resources& requests) {
  Amount bulk = 0;
  requests.ForEach([&](const ResourceName& name, Amount amount) {
    if (name == ResourceName::Memory()) {
      amount >>= 20;
    } else if (name != ResourceName::Cpu() && name != ResourceName::Pods()) {
      amount = std::min(amount, kUnlimited / 1000) * 1000;
    }
    bulk = SaturatingAdd(bulk, amount);
  });
  return bulk;
}

bool HasEveryRole(const Job& job, const RoleRelations& relations) {
  absl::flat_hash_set<Symbol> roles;
  for (const Task* task : job.tasks) roles.insert(task->role);
  return std::ranges::all_of(relations.Roles(), [&](const Symbol& role) { return roles.contains(role); });
}

// Bound ones first, so that the others can join them.
std::vector<const Task*> TasksInTurn(const Job& job, const RoleRelations& relations) {
  std::vector<const Task*> tasks;
  for (const Task* task : job.tasks) {
    if (IsLive(task->pod) && relations.IsInASet(task->role)) tasks.push_back(task);
  }
  std::ranges::sort(tasks, [&](const Task* a, const Task* b) {
    if (a->pod.node.empty() != b->pod.node.empty()) return b->pod.node.empty();
    if (const auto order = relations.Compare(a->role, b->role); std::is_neq(order)) return std::is_lt(order);
    return std::tie(a->pod.name, a->pod.uid) < std::tie(b->pod.name, b->pod.uid);
  });
  return tasks;
}

// Chooses a bucket for one task after another. The index after the last one means a new bucket.
class Sorter {
 public:
  explicit Sorter(const RoleRelations& relations) : relations_(relations) {}

  size_t Add(const Task& task) {
    const bool bound = !task.pod.node.empty();
    const size_t index =
        bound ? by_node_.try_emplace(task.pod.node, summaries_.size()).first->second : BestFor(task.role);
    if (index == summaries_.size()) summaries_.emplace_back();
    Summary& summary = summaries_[index];
    auto role = std::ranges::find(summary.roles, task.role, &std::pair<Symbol, int>::first);
    if (role == summary.roles.end()) role = summary.roles.emplace(role, task.role, 0);
    ++role->second;
    if (!bound) summary.bulk = SaturatingAdd(summary.bulk, Bulk(task.requests()));
    return index;
  }

 private:
  struct Summary {
    std::vector<std::pair<Symbol, int>> roles;
    Amount bulk = 0;
  };

  // The most friends less foes, then the least bulk; a new bucket if foes prevail everywhere.
  size_t BestFor(const Symbol& role) const {
    size_t best = summaries_.size();
    std::pair<int, Amount> best_merit = {-1, kUnlimited};
    for (size_t i = 0; i < summaries_.size(); ++i) {
      std::pair<int, Amount> merit = {0, -summaries_[i].bulk};
      for (const auto& [other, count] : summaries_[i].roles) {
        if (relations_.Attract(role, other)) merit.first += count;
        if (relations_.Repel(role, other)) merit.first -= count;
      }
      if (merit > best_merit) {
        best = i;
        best_merit = merit;
      }
    }
    return best;
  }

  const RoleRelations& relations_;
  std::vector<Summary> summaries_;
  absl::flat_hash_map<Symbol, size_t> by_node_;
};

}  // namespace

Buckets::Buckets(const Job& job) {
  absl::StatusOr<RoleRelations> relations = RoleRelations::Parse(job.spec().annotations);
  if (!relations.ok() || !HasEveryRole(job, *relations)) return;
  relations_ = *std::move(relations);

  Sorter sorter(relations_);
  for (const Task* task : TasksInTurn(job, relations_)) {
    const size_t index = sorter.Add(*task);
    if (index == buckets_.size()) buckets_.emplace_back();
    Bucket& bucket = buckets_[index];
    bucket.members.push_back(task);
    if (task->pod.node.empty()) ++bucket.unbound;
    indices_[task] = index;
    largest_ = std::max(largest_, bucket.members.size());
  }
}

const Bucket* Buckets::Of(const Task& task) const {
  const auto found = indices_.find(&task);
  return found == indices_.end() ? nullptr : &buckets_[found->second];
}

}  // namespace basalt
