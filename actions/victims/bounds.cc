#include "actions/victims/bounds.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "actions/victims/search.h"

namespace basalt {
namespace {

// So many are quicker to go through than a search is to begin.
constexpr Amount kFewVictims = 64;

int32_t CountSlotsOn(const Node& node, const Job& job, const Resources& requests, int32_t most) {
  Amount slots = most;
  requests.ForEach([&](const ResourceName& resource, Amount amount) {
    Amount available = node.Free(resource, Horizon::kSoon);
    if (available / amount >= slots) return;
    for (const Task* task : node.tasks) {
      if (task->job != nullptr && task->job->queue == job.queue && task->job->priority <= job.priority)
        available = SaturatingAdd(available, task->requests()[resource]);
    }
    slots = std::clamp<Amount>(available / amount, 0, slots);
  });
  return static_cast<int32_t>(slots);
}

// How many such tasks would fit on the nodes of the possible victims, up to `most`.
int32_t CountSlotsOfVictims(const Job& job, const Resources& requests, int32_t most) {
  absl::InlinedVector<const Node*, kFewVictims> seen;
  int32_t slots = 0;
  for (const auto& [priority, bucket] : job.queue->buckets) {
    if (priority > job.priority) break;
    for (const Job* other : priority < job.priority ? bucket.assigned : bucket.elastic) {
      for (const Task* task : other->tasks) {
        if (slots == most) return slots;
        if (!task->assigned() || std::ranges::count(seen, task->node) > 0) continue;
        slots += CountSlotsOn(*seen.emplace_back(task->node), job, requests, most - slots);
      }
    }
  }
  return slots;
}

}  // namespace

bool PreemptionBounds::MayPreempt(const Session& session, const Job& job) {
  const Queue& queue = *job.queue;
  Resources victims;
  for (const auto& [priority, bucket] : queue.buckets) {
    if (priority < job.priority || (priority == job.priority && !bucket.elastic.empty()))
      victims += bucket.allocated.total();
  }
  if (victims.empty()) return false;
  const auto over_limit = [&](const ResourceName& resource, Amount amount) {
    const Amount taken = queue.usage.Taken(resource, Horizon::kSoon);
    return SaturatingAdd(taken - victims[resource], amount) >
           std::max(session.framework().Deserved(queue, resource), taken);
  };
  if (LeastNeeded(session, job).FindFirst(over_limit)) return false;
  if (job.pending.cause != PendingReason::Cause::kNoNodeFits || victims[ResourceName::Pods()] > kFewVictims)
    return true;

  const Resources least = LeastRequests(job);
  const int32_t tasks = session.framework().PlacesTogether(job) ? std::max(1, job.Missing()) : 1;
  const int32_t slots = CountSlotsOfVictims(job, least, tasks);
  return slots > 0 && CountFreeSlots(session, least, tasks - slots) == tasks - slots;
}

// By devices alone, which are what a full cluster runs out of. So it errs towards more.
int32_t PreemptionBounds::CountFreeSlots(const Session& session, const Resources& requests, int32_t most) {
  const Cluster& cluster = session.cluster();
  if (std::exchange(nodes_version_, cluster.nodes_version()) != cluster.nodes_version()) free_.clear();
  requests.ForEach([&](const ResourceName& resource, Amount amount) {
    if (most == 0 || !IsDevice(resource)) return;
    const auto [entry, is_new] = free_.try_emplace(resource);
    std::vector<Amount>& free = entry->second;
    if (is_new) {
      for (const auto& node : cluster.nodes()) free.push_back(node->Free(resource, Horizon::kSoon));
      std::erase_if(free, [](Amount each) { return each <= 0; });
      std::ranges::sort(free, std::greater());
    }
    Amount slots = 0;
    for (auto each = free.begin(); each != free.end() && *each >= amount && slots < most; ++each)
      slots += *each / amount;
    most = static_cast<int32_t>(std::min<Amount>(most, slots));
  });
  return most;
}

}  // namespace basalt
