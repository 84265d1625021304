#include "plugins/topology/parts.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"

namespace basalt::topology {
namespace {

constexpr size_t kMostShapeClasses = 16;

struct ShapeClass {
  std::shared_ptr<const Shape> smallest;
  Resources total;
  std::vector<Task*> tasks;
};

const SubGroup* SubGroupToKeep(const Task& task) {
  const SubGroup* own = task.sub_group;
  return own != nullptr && (own->policy->size > 1 || own->policy->topology) ? own : nullptr;
}

void SortByRank(std::vector<Task*>& tasks) {
  const auto key = [](const Task* task) { return std::pair(task->role, RankOf(*task)); };
  std::vector<std::pair<decltype(key(nullptr)), Task*>> keyed;
  keyed.reserve(tasks.size());
  for (Task* task : tasks) keyed.emplace_back(key(task), task);
  std::ranges::stable_sort(keyed, [](const auto& a, const auto& b) { return a.first < b.first; });
  std::ranges::copy(std::views::values(keyed), tasks.begin());
}

void AddParts(const ShapeClass& each, std::vector<Part>& parts) {
  const auto first = static_cast<ptrdiff_t>(parts.size());
  absl::flat_hash_map<const SubGroup*, size_t> part_of;
  for (Task* task : each.tasks) {
    const auto [entry, is_new] = part_of.try_emplace(SubGroupToKeep(*task), parts.size());
    if (is_new) parts.push_back({entry->first, each.smallest});
    parts[entry->second].tasks.push_back(task);
  }
  std::sort(parts.begin() + first, parts.end(), [](const Part& a, const Part& b) {
    return a.sub_group != nullptr && (b.sub_group == nullptr || *a.sub_group->key < *b.sub_group->key);
  });
}

}  // namespace

int64_t RankOf(const Task& task) {
  static const std::array kIndexKeys = {
      Symbol("batch.kubernetes.io/job-completion-index"), Symbol("leaderworkerset.sigs.k8s.io/worker-index"),
      Symbol("apps.kubernetes.io/pod-index"), Symbol("training.kubeflow.org/replica-index"),
      Symbol("ray.io/replica-host-index")};
  for (const Symbol& key : kIndexKeys) {
    const Symbol* text = task.pod.labels.Find(key);
    if (int32_t index = 0; text != nullptr && absl::SimpleAtoi(text->view(), &index)) return index;
  }
  return task.ordinal;
}

bool CountAlike(const Shape& a, const Shape& b) {
  if (!SelectAlike(a, b) || a.host_ports != b.host_ports || a.disks != b.disks ||
      a.node_features != b.node_features)
    return false;
  if (a.requests == b.requests) return true;
  const auto differs = [&](const ResourceName& name, Amount /*amount*/) {
    return IsAccelerator(name) && a.requests[name] != b.requests[name];
  };
  return HasAccelerators(a.requests) && !a.requests.Max(b.requests).FindFirst(differs) &&
         (!a.requests.FirstAbove(b.requests) || !b.requests.FirstAbove(a.requests));
}

std::vector<Part> SplitIntoParts(const std::vector<Task*>& tasks, const Resources& capacity) {
  std::vector<ShapeClass> classes;
  for (Task* task : tasks) {
    const auto takes = [task](const ShapeClass& each) {
      return each.smallest == task->pod.shape || CountAlike(*each.smallest, task->shape());
    };
    auto own = std::ranges::find_if(classes, takes);
    if (own == classes.end()) own = classes.insert(own, {task->pod.shape});
    if (classes.size() > kMostShapeClasses) return {};
    if (own->smallest->requests.FirstAbove(task->requests())) own->smallest = task->pod.shape;
    own->total += task->requests();
    own->tasks.push_back(task);
  }
  std::ranges::stable_sort(classes, std::greater(), [&capacity](const ShapeClass& each) {
    return std::pair(HasAccelerators(each.total), each.total.DominantShare(capacity));
  });

  std::vector<Part> parts;
  for (const ShapeClass& each : classes) AddParts(each, parts);
  for (Part& part : parts) SortByRank(part.tasks);
  return parts;
}

}  // namespace basalt::topology
