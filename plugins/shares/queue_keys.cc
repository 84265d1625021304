#include "plugins/shares/queue_keys.h"

#include <algorithm>

namespace basalt {
namespace {

void AddKeys(const QueueInfo& queue, bool only_partial, std::vector<ResourceName>& keys) {
  const auto add = [&](const ResourceName& key, Amount /*amount*/) {
    if (only_partial && BaseOf(key.view()) == key.view()) return;
    const auto place = std::ranges::lower_bound(keys, key.view(), {}, &ResourceName::view);
    if (place == keys.end() || *place != key) keys.insert(place, key);
  };
  for (const auto& [key, amount] : queue.capability.entries()) add(key, amount);
  for (const auto& [key, amount] : queue.deserved.entries()) add(key, amount);
  queue.guarantee.ForEach(add);
}

}  // namespace

std::vector<ResourceName> KeysOf(const Queue& queue) {
  std::vector<ResourceName> keys;
  AddKeys(queue.info, /*only_partial=*/false, keys);
  return keys;
}

std::vector<ResourceName> PartialKeysOf(const Queue& queue) {
  std::vector<ResourceName> keys;
  AddKeys(queue.info, /*only_partial=*/true, keys);
  return keys;
}

std::vector<ResourceName> PartialKeysOf(const Cluster& cluster) {
  std::vector<ResourceName> keys;
  for (const auto& [name, queue] : cluster.queues()) AddKeys(queue->info, /*only_partial=*/true, keys);
  return keys;
}

}  // namespace basalt
