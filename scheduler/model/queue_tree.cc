#include "scheduler/model/queue_tree.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/model/names.h"

namespace basalt {

// Every move of a task is counted at each level above its queue.
constexpr int kDeepestQueue = 32;

TreePlace PlaceInTree(const Cluster& cluster, const Queue& queue) {
  static const Symbol kRoot(kRootQueue);
  if (!queue.present || queue.name() == kRoot) return {};
  const auto find = [&cluster](const Symbol& name) {
    Queue* found = cluster.FindQueue(name.empty() ? kRoot : name);
    return found != nullptr && found->present ? found : nullptr;
  };

  const Queue* step = &queue;
  absl::InlinedVector<const Queue*, kDeepestQueue> path;
  while (std::ssize(path) < kDeepestQueue) {
    if (std::ranges::find(path, step) != path.end()) return {.fault = "spec.parent leads into a cycle"};
    path.push_back(step);
    const Symbol& parent = step->info.parent;
    if (parent.empty() || parent == kRoot) return {.parent = find(queue.info.parent)};
    step = find(parent);
    if (step == nullptr) {
      return {.fault = absl::StrCat("spec.parent leads to queue ", Quote(parent.view()),
                                    ", which does not exist")};
    }
  }
  return {.fault = absl::StrCat("spec.parent puts it more than ", kDeepestQueue, " levels below root")};
}

Symbol ParentNameOf(const Queue& queue) {
  return queue.info.parent.empty() ? Symbol(kRootQueue) : queue.info.parent;
}

}  // namespace basalt
