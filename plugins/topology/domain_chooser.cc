#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "plugins/topology/arrangements.h"
#include "plugins/topology/hooks.h"
#include "plugins/topology/rank_order.h"
#include "plugins/topology/waiting.h"
#include "scheduler/session/gang/packing.h"

namespace basalt::topology {
namespace {

// What a pod does ask for comes before a closeness that it does not.
bool HasOwnPreferences(const Task& task) {
  const Shape& shape = task.shape();
  const NodeGroupRules& groups = task.job->queue->info.node_groups;
  return !shape.preferred_nodes.empty() || !shape.affinity.required.empty() ||
         !shape.affinity.preferred.empty() || !shape.anti_affinity.preferred.empty() ||
         !shape.spread.empty() || !groups.preferred.empty() || !groups.avoided.empty();
}

bool HasHardLimit(const Job& job) {
  const auto is_hard = [](const SubGroupPolicy& policy) { return IsHard(policy.topology); };
  return IsHard(job.spec().topology) || std::ranges::any_of(job.spec().sub_group_policies, is_hard);
}

class DomainChooser final : public Plugin, public DomainSource {
 public:
  DomainChooser(Context& context, bool unasked) : context_(context), unasked_(unasked) {}

  bool IgnoresSwitches() const override { return true; }

  bool Arranges(const SessionView& session, const Task& task) const override {
    return (unasked_ || AsksForTopology(*task.job)) && IsArranged(context_.TreeOf(session), task, unasked_);
  }

  std::unique_ptr<Arrangement> Arrange(Session& session, const GangUnit& unit,
                                       NodeFinder& finder) const override {
    const Job& job = unit.job();
    const bool asks = AsksForTopology(job);
    if (!asks && (!unasked_ || finder.HasCosts())) return nullptr;
    const Tree& tree = context_.TreeOf(session.view());
    const auto is_arranged = [&](const Task* task) { return IsArranged(tree, *task, unasked_); };
    if (tree.empty() || job.infeasible || std::ranges::none_of(unit.tasks(), is_arranged)) return nullptr;
    if (finder.Evicts() && !HasHardLimit(job) && WaitsForTierUntil(job) <= session.now()) return nullptr;
    const auto is_unknown = [&tree](const Task* task) { return HardLimitOf(tree, task->sub_group) < 0; };
    if (HardLimitOf(tree, job.spec().topology) < 0 || std::ranges::any_of(unit.tasks(), is_unknown))
      return nullptr;

    const auto is_stranded = [&](const Task* task) { return context_.IsStranded(*task); };
    if (std::ranges::all_of(unit.tasks(), is_stranded)) return nullptr;

    std::vector<Part> parts = SplitIntoParts(unit.Needed(unit.tasks()), session.cluster().capacity());
    if (parts.empty()) return nullptr;
    auto demand = std::make_unique<GangDemand>(context_, session, unit, finder, std::move(parts));
    return finder.HasCosts() ? ArrangeByCost(std::move(demand), finder) : ArrangeCompactly(std::move(demand));
  }

  void Reorder(Session& session, absl::Span<Task* const> tasks) const override {
    if (tasks.size() < 2) return;
    std::vector<Task*> arranged;
    std::ranges::copy_if(tasks, std::back_inserter(arranged), [&](const Task* task) {
      return task->state == TaskState::kPipelined && Arranges(session.view(), *task);
    });
    if (!arranged.empty()) PutInRankOrder(session, context_.TreeOf(session.view()), arranged);
  }

  // For a gang of several shapes that fits only in another order, or on certain nodes.
  std::vector<DomainOffer> OfferDomains(const SessionView& session,
                                        absl::Span<Task* const> tasks) const override {
    if (tasks.empty() || !IsHard(tasks.front()->job->spec().topology)) return {};
    const Job& job = *tasks.front()->job;
    const Tree& tree = context_.TreeOf(session);
    const int32_t limit = HardLimitOf(tree, job.spec().topology);
    const auto like_first = [&](const Task* task) { return task->pod.shape == tasks.front()->pod.shape; };
    if (limit < 0 || std::ranges::all_of(tasks, like_first) ||
        context_.AnchorOf(job, nullptr, limit) != kNoDomain)
      return {};
    DomainOffer offer{.tasks = {tasks.begin(), tasks.end()}};
    for (const DomainId id : tree.WidestIn(kRoot, limit)) offer.domains.push_back(tree[id].nodes);
    return {std::move(offer)};
  }

  Symbol DomainOf(const Cluster& cluster, const Node& node) const override {
    const Tree& tree = context_.TreeOf(cluster);
    DomainId domain = tree.LeafOf(node);
    if (domain != kNoDomain && tree[domain].is_rest) domain = tree[domain].parent;
    return domain == kNoDomain || domain == kRoot ? Symbol() : tree[domain].name;
  }

  // It counts the pods with accelerators, or all if none has any, as if they were like the first.
  std::optional<DomainSpan> SpanOf(const Cluster& cluster, const Job& job) const override {
    if (job.assigned() < 2) return std::nullopt;
    const Tree& tree = context_.TreeOf(cluster);
    const bool has_accelerators = HasAccelerators(job.allocated.total());
    std::vector<Task*> tasks = job.tasks;
    std::erase_if(tasks, [&](const Task* task) {
      return !task->assigned() || tree.LeafOf(*task->node) == kNoDomain ||
             (has_accelerators && !HasAccelerators(task->requests()));
    });
    absl::flat_hash_set<const Node*> nodes;
    absl::flat_hash_set<const void*> domains;  // A node that is in no narrowest domain counts as one.
    for (const Task* task : tasks) {
      const Domain& leaf = tree[tree.LeafOf(*task->node)];
      nodes.insert(task->node);
      domains.insert(leaf.is_rest ? static_cast<const void*>(task->node) : &leaf);
    }
    if (nodes.size() < 2) return std::nullopt;
    const Task& first =
        *std::ranges::min(tasks, {}, [](const Task* task) -> const std::string& { return task->pod.name; });
    const std::vector<int64_t>& sums = SlotsOfLargestLeaves(cluster, first.requests());
    const auto spanned = static_cast<int32_t>(domains.size());
    return DomainSpan{
        spanned,
        std::min(spanned,
                 static_cast<int32_t>(std::ranges::lower_bound(sums, std::ssize(tasks)) - sums.begin()) + 1)};
  }

 private:
  // What the largest leaf holds, then the two largest together, and so on.
  const std::vector<int64_t>& SlotsOfLargestLeaves(const Cluster& cluster, const Resources& requests) const {
    return largest_leaves_.Use({context_.network().version(), requests}, [&] {
      const Tree& tree = context_.network().tree();
      std::vector<int64_t> sums(tree.size());
      for (const auto& node : cluster.nodes()) {
        if (const DomainId leaf = tree.LeafOf(*node); leaf != kNoDomain && !tree[leaf].is_rest)
          sums[leaf] += TimesItFits(requests, node->info.allocatable, std::numeric_limits<int32_t>::max());
      }
      std::ranges::sort(sums, std::greater());
      std::partial_sum(sums.begin(), sums.end(), sums.begin());
      return sums;
    });
  }

  Context& context_;
  const bool unasked_;
  mutable AgingMap<std::pair<uint64_t, Resources>, std::vector<int64_t>> largest_leaves_;
};

}  // namespace

bool IsArranged(const Tree& tree, const Task& task, bool unasked) {
  const Job& job = *task.job;
  if (tree.empty() || !job.group) return false;
  if (AsksForTopology(job)) return true;
  const bool are_mere_replicas = task.pod.is_service && job.min_member() <= 1;
  return unasked && job.tasks.size() > 1 && !are_mere_replicas && HasAccelerators(task.requests()) &&
         !HasOwnPreferences(task);
}

std::unique_ptr<Plugin> MakeDomainChooser(Context& context, bool unasked) {
  return std::make_unique<DomainChooser>(context, unasked);
}

}  // namespace basalt::topology
