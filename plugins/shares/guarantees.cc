#include "plugins/shares/guarantees.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/model/quantity.h"

namespace basalt {
namespace {

Amount UsedOrKept(const Queue& queue, const ResourceName& resource) {
  return SaturatingAdd(queue.usage.Taken(resource, Horizon::kSoon), queue.demand.kept[resource]);
}

Amount UsedOrKept(const Cluster& cluster, const ResourceName& resource) {
  return SaturatingAdd(cluster.usage().Taken(resource, Horizon::kSoon), cluster.demand().kept[resource]);
}

}  // namespace

Amount Guarantees::Of(const Cluster& cluster, const Queue& queue, const ResourceName& resource) const {
  Refresh(cluster);
  return Of(queue, resource);
}

Amount Guarantees::Beside(const Cluster& cluster, const Queue& queue, const ResourceName& resource) const {
  Refresh(cluster);
  const auto level = levels_.find(queue.parent);
  return level == levels_.end() ? 0
                                : std::max<Amount>(0, level->second.total[resource] - Of(queue, resource));
}

Amount Guarantees::Unreserved(const Cluster& cluster, const Queue& queue, const ResourceName& resource,
                              Amount size) const {
  Refresh(cluster);
  bool any_idle = false;
  for (const Queue* level = &queue; level != nullptr && !any_idle; level = level->parent)
    any_idle = AnyIdleBelow(level->parent, level, resource);
  return any_idle ? AvailableTo(cluster, queue, resource, size) : kUnlimited;
}

std::string Guarantees::Explain(const Cluster& cluster, const Queue& queue,
                                const ResourceName& resource) const {
  constexpr size_t kMostNamed = 3;
  Refresh(cluster);
  const Queue* branch = &queue;
  while (branch->parent != nullptr && branch->parent->parent != nullptr) branch = branch->parent;
  if (Beside(cluster, *branch, resource) == 0) return "";
  const Level& level = levels_.at(branch->parent);
  const Amount size = cluster.capacity()[resource];
  const bool too_much = level.total[resource] > size;

  std::vector<const Queue*> holders = level.queues;
  std::erase_if(holders,
                [&](const Queue* each) { return Of(*each, resource) == 0 || (!too_much && each == branch); });
  std::ranges::stable_sort(holders, std::greater(), [&](const Queue* each) { return Of(*each, resource); });
  const Amount total = too_much ? level.total[resource] : Beside(cluster, *branch, resource);
  std::string text = absl::StrCat(
      too_much ? "The" : "Other", " queues' guarantees add up to ", FormatAmount(resource, total), " ",
      resource.view(), too_much ? ", more than" : " of", " the cluster's ", FormatAmount(resource, size));
  for (size_t i = 0; i < std::min(holders.size(), kMostNamed); ++i) {
    absl::StrAppend(&text, i == 0 ? ": " : ", ", FormatAmount(resource, Of(*holders[i], resource)), " for ",
                    Quote(holders[i]->name().view()));
  }
  return text + (holders.size() > kMostNamed ? ", and more." : ".");
}

Amount Guarantees::Of(const Queue& queue, const ResourceName& resource) const {
  const auto found = guarantees_.find(&queue);
  return found == guarantees_.end() ? 0 : found->second[resource];
}

// What a queue keeps for later pods, or has reserved, is not running yet, so its guarantee still needs the
// resources.
bool Guarantees::AnyIdleBelow(const Queue* parent, const Queue* except, const ResourceName& resource) const {
  const auto level = levels_.find(parent);
  if (level == levels_.end() || level->second.total[resource] == 0) return false;
  return std::ranges::any_of(level->second.queues, [&](const Queue* queue) {
    return queue != except &&
           (queue->usage.used[resource] < Of(*queue, resource) || AnyIdleBelow(queue, nullptr, resource));
  });
}

// A child that has borrowed does not make up for one that is idle.
Amount Guarantees::IdleBelow(const Queue* parent, const Queue* except, const ResourceName& resource) const {
  const auto level = levels_.find(parent);
  if (level == levels_.end() || level->second.total[resource] == 0) return 0;
  Amount idle = 0;
  for (const Queue* queue : level->second.queues) {
    if (queue == except) continue;
    const Amount used = UsedOrKept(*queue, resource);
    const Amount below =
        std::min(IdleBelow(queue, nullptr, resource), queue->info.capability[resource] - used);
    idle = SaturatingAdd(idle, std::max<Amount>({0, Of(*queue, resource) - used, below}));
  }
  return idle;
}

Amount Guarantees::AvailableTo(const Cluster& cluster, const Queue& queue, const ResourceName& resource,
                               Amount size) const {
  const Amount free = queue.parent == nullptr ? size - UsedOrKept(cluster, resource)
                                              : AvailableTo(cluster, *queue.parent, resource, size) -
                                                    UsedOrKept(*queue.parent, resource);
  const Amount available = SaturatingAdd(SaturatingAdd(free, UsedOrKept(queue, resource)),
                                         -IdleBelow(queue.parent, &queue, resource));
  return std::min(queue.info.capability[resource], std::max(Of(queue, resource), available));
}

void Guarantees::Refresh(const Cluster& cluster) const {
  if (std::exchange(version_, cluster.queues_version()) == cluster.queues_version()) return;
  guarantees_.clear();
  levels_.clear();
  for (const auto& [name, queue] : cluster.queues()) {
    if (queue->parent == nullptr && queue->tree_fault.empty()) Count(*queue, {});
  }
}

void Guarantees::Count(const Queue& queue, Limits most) const {
  for (const auto& [resource, limit] : queue.info.capability.entries())
    most.Set(resource, std::min(limit, most[resource]));
  for (const Queue* child : queue.children) Count(*child, most);
  const auto below = levels_.find(&queue);
  const Resources asked =
      below == levels_.end() ? queue.info.guarantee : queue.info.guarantee.Max(below->second.total);
  Resources usable;
  asked.ForEach([&](const ResourceName& resource, Amount amount) {
    usable.Set(resource, std::min(amount, most[resource]));
  });
  if (usable.empty()) return;
  Level& level = levels_[queue.parent];
  level.queues.push_back(&queue);
  level.total += usable;
  guarantees_[&queue] = std::move(usable);
}

}  // namespace basalt
