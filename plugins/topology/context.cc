#include "plugins/topology/context.h"

#include <algorithm>

#include "absl/container/btree_map.h"

namespace basalt::topology {

std::optional<int32_t> TierOf(const Tree& tree, const NetworkTopology& topology) {
  if (tree.empty()) return std::nullopt;
  if (topology.tier_name.empty()) {
    const int32_t tier = topology.tier.value_or(tree.tiers().front());
    return tier >= tree.tiers().front() ? std::optional(tier) : std::nullopt;
  }
  const auto named = tree.tiers_by_name().find(topology.tier_name);
  return named != tree.tiers_by_name().end() ? std::optional(named->second) : std::nullopt;
}

int32_t HardLimitOf(const Tree& tree, const std::optional<NetworkTopology>& topology) {
  return IsHard(topology) ? TierOf(tree, *topology).value_or(-1) : kAnyTier;
}

int32_t HardLimitOf(const Tree& tree, const SubGroup* sub_group) {
  return sub_group != nullptr ? HardLimitOf(tree, sub_group->policy->topology) : kAnyTier;
}

bool AsksForTopology(const Job& job) {
  const auto asks = [](const SubGroupPolicy& policy) { return policy.topology.has_value(); };
  return job.group && (job.spec().topology || std::ranges::any_of(job.spec().sub_group_policies, asks));
}

const Tree& Context::TreeOf(const SessionView& session) {
  return std::exchange(refreshed_in_, session.serial) == session.serial ? network_.tree()
                                                                        : TreeOf(session.cluster);
}

const std::vector<Slots>& Context::FreeSlots(const Session& session, const SlotCounts::Key& key) {
  return free_slots_.Use([&key](const SlotCounts& kept) { return kept.key() == key; }, key)
      .Refresh(session, network_, nullptr);
}

DomainId Context::AnchorOf(const Job& job, const SubGroup* sub_group, int32_t limit) {
  constexpr size_t kFewTasks = 32;
  if (!job.at_work() && job.count(TaskState::kReleasing) == 0) return kNoDomain;
  const int32_t bound = job.count(TaskState::kBinding) + job.count(TaskState::kBound) +
                        job.count(TaskState::kPendingEviction) + job.count(TaskState::kReleasing);
  const std::vector<Task*>& tasks = sub_group != nullptr ? sub_group->tasks : job.tasks;
  KnownAnchor fresh;
  if (tasks.size() <= kFewTasks) return FindAnchor(tasks, bound, limit, fresh);
  return FindAnchor(
      tasks, bound, limit,
      anchors_.Use({job.revision, network_.version(), sub_group, limit}, [] { return KnownAnchor(); }));
}

bool Context::IsStranded(const Task& task) {
  const Tree& tree = network_.tree();
  const auto is_outside = [&](const SubGroup* sub_group, int32_t limit) {
    const DomainId anchor =
        limit == kAnyTier || limit < 0 ? kNoDomain : AnchorOf(*task.job, sub_group, limit);
    return anchor != kNoDomain && tree[anchor].tier > limit;
  };
  return is_outside(nullptr, HardLimitOf(tree, task.job->spec().topology)) ||
         is_outside(task.sub_group, HardLimitOf(tree, task.sub_group));
}

// Assumed tasks have passed the filter, so any one of them speaks for all.
DomainId Context::FindAnchor(const std::vector<Task*>& tasks, int32_t bound_tasks, int32_t limit,
                             KnownAnchor& known) const {
  const Tree& tree = network_.tree();
  const auto domain_of = [&](const Task& task) { return tree.WidestAround(tree.LeafOf(*task.node), limit); };
  if (std::exchange(known.bound_tasks, bound_tasks) != bound_tasks) {
    absl::btree_map<DomainId, int32_t> counts;
    DomainId outside = kNoDomain;
    for (size_t index = 0; bound_tasks > 0 && index < tasks.size(); ++index) {
      const Task& task = *tasks[index];
      if (!TiesJob(task) || task.assumed()) continue;
      ++counts[domain_of(task)];
      outside = std::max(outside, tree.LeafOf(*task.node));
    }
    counts.erase(kNoDomain);
    known.of_bound = counts.empty() ? outside : std::ranges::max_element(counts, {}, [](const auto& entry) {
                                                  return entry.second;
                                                })->first;
  }
  if (known.of_bound != kNoDomain) return known.of_bound;
  for (size_t step = 0; step < tasks.size();
       ++step, known.assumed_task = (known.assumed_task + 1) % tasks.size()) {
    const Task& task = *tasks[known.assumed_task];
    if (task.assumed() && domain_of(task) != kNoDomain) return domain_of(task);
  }
  return kNoDomain;
}

}  // namespace basalt::topology
