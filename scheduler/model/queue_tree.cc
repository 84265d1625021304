#include "scheduler/model/queue_tree.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/model/names.h"

namespace basalt {

TreePlace PlaceInTree(const Cluster& cluster, const Queue& queue) {
  static const Symbol kRoot(kRootQueue);
  if (!queue.present || queue.name() == kRoot) return {};
  const auto find = [&cluster](const Symbol& name) {
    Queue* found = cluster.FindQueue(name.empty() ? kRoot : name);
    return found != nullptr && found->present ? found : nullptr;
  };

  const Queue* step = &queue;
  for (size_t depth = 0; depth < cluster.queues().size(); ++depth) {
    const Symbol& parent = step->info.parent;
    if (parent.empty() || parent == kRoot) return {.parent = find(queue.info.parent)};
    step = find(parent);
    if (step == nullptr) {
      return {.fault = absl::StrCat("spec.parent leads to queue ", Quote(parent.view()),
                                    ", which does not exist")};
    }
  }
  return {.fault = "spec.parent leads into a cycle"};
}

}  // namespace basalt
