
#include <algorithm>

#include "absl/container/btree_map.h"
#include "absl/strings/str_cat.h"
#include "scheduler/model/names.h"
#include "scheduler/model/quantity.h"
#include "scheduler/session/action.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

void AddContradictions(const QueueInfo& queue, std::vector<std::string>& mistakes) {
  const auto compare = [&](const ResourceName& resource, absl::string_view field, Amount amount,
                           absl::string_view limit_field, Amount limit, absl::string_view effect) {
    if (amount <= limit) return;
    mistakes.push_back(absl::StrCat(field, "[", resource.view(), "] is ", FormatAmount(resource, amount),
                                    ", above the ", FormatAmount(resource, limit), " of ", limit_field,
                                    ", so ", effect));
  };
  queue.guarantee.ForEach([&](const ResourceName& resource, Amount amount) {
    compare(resource, "spec.guarantee.resource", amount, "spec.capability", queue.capability[resource],
            "only the capability is kept for the queue");
    compare(resource, "spec.guarantee.resource", amount, "spec.deserved", queue.deserved[resource],
            "the guarantee is its share");
  });
  for (const auto& [resource, amount] : queue.deserved.entries()) {
    compare(resource, "spec.deserved", amount, "spec.capability", queue.capability[resource],
            "the capability is its share");
  }
}

void AddIgnored(const QueueInfo& queue, const Hooks& hooks, std::vector<std::string>& mistakes) {
  const auto check = [&](bool is_set, QueueSetting setting, absl::string_view field,
                         absl::string_view needs) {
    const auto reads = [setting](const QueueCheck* plugin) { return plugin->Reads(setting); };
    if (is_set && std::ranges::none_of(hooks.queue_checks, reads))
      mistakes.push_back(absl::StrCat(field, " has no effect, because the scheduler's conf lacks ", needs));
  };
  constexpr absl::string_view kShares = "the plugins proportion and capacity";
  check(queue.weight != 1, QueueSetting::kWeight, "spec.weight", "the plugin proportion");
  check(queue.priority != 0, QueueSetting::kPriority, "spec.priority", kShares);
  check(queue.deserved != Limits(), QueueSetting::kDeserved, "spec.deserved", "the plugin capacity");
  check(!queue.guarantee.empty(), QueueSetting::kGuarantee, "spec.guarantee", kShares);
  const NodeGroupRules& groups = queue.node_groups;
  check(groups.has_affinity(), QueueSetting::kNodeGroups, "spec.affinity", "the plugin nodegroup");
  check(!groups.limits.empty() || !groups.fault.empty(), QueueSetting::kNodeGroups,
        absl::StrCat("annotation ", kNodeGroupLimitsKey), "the plugin nodegroup");
  check(queue.annotations.Find(Symbol(kHierarchyKey)) != nullptr, QueueSetting::kHierarchy,
        absl::StrCat("annotation ", kHierarchyKey), "the plugin drf with enableHierarchy");
}

std::vector<std::string> MistakesIn(const Cluster& cluster, const Hooks& hooks, const Queue& queue) {
  std::vector<std::string> mistakes;
  if (!queue.info.fault.empty()) mistakes.push_back(queue.info.fault);
  if (queue.info.parent == queue.name() && queue.name().view() != kRootQueue)
    mistakes.emplace_back("spec.parent is the queue itself");
  AddContradictions(queue.info, mistakes);
  AddIgnored(queue.info, hooks, mistakes);
  for (const QueueCheck* check : hooks.queue_checks) check->CheckQueue(cluster, queue, mistakes);
  return mistakes;
}

struct CheckedQueue {
  QueueInfo info;
  std::vector<std::string> mistakes;
};

// Tells of each mistake in a Queue once: amounts that contradict each other, and settings that the conf
// ignores.
class QueueWarnings final : public Plugin, public Action {
 public:
  void Run(Session& session) const override {
    const Cluster& cluster = session.cluster();
    const bool is_first = !version_;
    if (std::exchange(version_, cluster.queues_version()) == cluster.queues_version()) return;
    const Hooks& hooks = session.profile().hooks();
    // A new conf must not repeat the warnings of the last.
    auto& known = Handle(session).Edit<absl::btree_map<Symbol, CheckedQueue>>();
    absl::erase_if(known, [&cluster](const auto& entry) {
      const Queue* queue = cluster.FindQueue(entry.first);
      return queue == nullptr || !queue->present || queue->info.uid != entry.second.info.uid;
    });
    // A queue's mistakes can lie in a queue above it.
    std::vector<const Queue*> due;
    for (const auto& [name, queue] : cluster.queues()) {
      const Queue* level = queue->present ? queue.get() : nullptr;
      while (!is_first && level != nullptr && known[level->name()].info == level->info) level = level->parent;
      if (level != nullptr) due.push_back(queue.get());
    }
    for (const Queue* queue : due) {
      const Symbol& name = queue->name();
      CheckedQueue& checked = known[name];
      const CheckedQueue before = std::exchange(checked, {queue->info, MistakesIn(cluster, hooks, *queue)});
      for (const std::string& mistake : checked.mistakes) {
        if (std::ranges::count(before.mistakes, mistake) == 0)
          session.RecordEvent({.reason = "InvalidSetting", .message = mistake, .queue = name});
      }
    }
  }

 private:
  mutable std::optional<uint64_t> version_;
};

BASALT_REGISTER_BUILT_IN_PLUGIN("queue-warnings", QueueWarnings);

}  // namespace
}  // namespace basalt
