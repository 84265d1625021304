#include "plugins/sla/full_queues.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

// Its capability, and for the job's own queue what idle guarantees leave.
Amount QuotaOf(const Session& session, const Job& job, const Queue& level, const ResourceName& resource) {
  Amount limit = session.framework().RealCapability(level, resource);
  if (&level == job.queue) limit = std::min(limit, session.framework().Unreserved(level, resource));
  return limit < session.cluster().capacity()[resource] ? limit : kUnlimited;
}

}  // namespace

bool IsWithin(const Queue* queue, const Queue& level) {
  while (queue != nullptr && queue != &level) queue = queue->parent;
  return queue != nullptr;
}

const Queue* FullQueueOf(const Session& session, const Job& job, const Resources& more) {
  for (const Queue* level = job.queue; level != nullptr; level = level->parent) {
    const auto too_much = [&](const ResourceName& resource, Amount /*amount*/) {
      return SaturatingAdd(level->usage.Taken(resource, Horizon::kSoon), more[resource]) >
             QuotaOf(session, job, *level, resource);
    };
    if ((more.empty() ? job.allocated.total() : more).FindFirst(too_much)) return level;
  }
  return nullptr;
}

std::vector<Task*> TasksBeyondLimit(const Session& session, const Job& job, const Queue& full) {
  std::vector<Task*> beyond;
  absl::flat_hash_map<const Node*, Resources> counted_on;
  Resources kept;
  for (Task* task : PipelinedTasks(session, job)) {
    const Node& node = *task->node;
    const Resources idle =
        node.info.allocatable.Excess(node.usage.used.total() + counted_on[&node]).Min(task->requests());
    const auto too_much = [&](const ResourceName& resource, Amount amount) {
      return SaturatingAdd(full.usage.used[resource], kept[resource] + amount) >
             QuotaOf(session, job, full, resource);
    };
    if (idle.FindFirst(too_much)) {
      beyond.push_back(task);
    } else {
      counted_on[&node] += idle;
      kept += idle;
    }
  }
  return beyond;
}

}  // namespace basalt
