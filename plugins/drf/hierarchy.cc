// Dominant resource fairness over a tree of queues, which their annotations spell out: `root/eng/dev` with
// weights `1/3/1`. Where two queues' paths split, the branch with the smaller dominant share for its weight
// goes first.
//
// A child that has much of an otherwise unwanted resource would make its whole branch look rich, and starve
// its siblings. So a branch counts each child that can still grow as if it were as poor as the poorest of
// them.
#include "plugins/drf/hierarchy.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/text.h"
#include "scheduler/model/names.h"

namespace basalt {
namespace {

using WeightedPath = std::vector<std::pair<std::string, double>>;

// A queue with no path hangs from the root by its `spec.weight`.
absl::StatusOr<WeightedPath> WrittenPathOf(const QueueInfo& queue) {
  static const Symbol kPathKey(kHierarchyKey);
  static const Symbol kWeightsKey("volcano.sh/hierarchy-weights");
  constexpr size_t kDeepestPath = 32;

  const Symbol* names = queue.annotations.Find(kPathKey);
  if (names == nullptr || names->empty()) return WeightedPath{{"root", 1}, {queue.name.str(), queue.weight}};
  WeightedPath path;
  for (const absl::string_view name : absl::StrSplit(names->view(), '/')) path.emplace_back(name, 1);
  if (path.size() > kDeepestPath) {
    return absl::InvalidArgumentError(
        absl::StrCat("annotation ", kPathKey.view(), " has more than ", kDeepestPath, " levels"));
  }

  const Symbol* text = queue.annotations.Find(kWeightsKey);
  if (text == nullptr) return path;
  const std::vector<absl::string_view> weights = absl::StrSplit(text->view(), '/');
  for (size_t i = 0; i < path.size(); ++i) {
    double weight = 0;
    if (weights.size() != path.size() || !absl::SimpleAtod(weights[i], &weight) || !std::isfinite(weight)) {
      return absl::InvalidArgumentError(
          absl::StrCat("annotation ", kWeightsKey.view(), ": ", Quote(text->view()),
                       " is not one number for each level of ", Quote(names->view())));
    }
    path[i].second = weight;
  }
  return path;
}

// As in Volcano, a path may leave out the root, and no weight is below 1.
absl::StatusOr<WeightedPath> PathOf(const QueueInfo& queue) {
  absl::StatusOr<WeightedPath> path = WrittenPathOf(queue);
  if (!path.ok()) return path;
  if (path->front().first != kRootQueue) path->emplace(path->begin(), kRootQueue, 1);
  for (auto& [name, weight] : *path) weight = std::max(1.0, weight);
  return path;
}

// A level of some path. Each queue is a leaf of its own below the end of its path.
struct Branch {
  Branch& Child(const std::string& key, double child_weight) {
    std::unique_ptr<Branch>& child = children[key];
    if (!child) {
      child = std::make_unique<Branch>(
          Branch{.key = key, .weight = child_weight, .parent = this, .depth = depth + 1});
    }
    return *child;
  }

  std::string key;
  double weight = 1;
  const Branch* parent = nullptr;
  int depth = 0;
  std::map<std::string, std::unique_ptr<Branch>> children;
  const Queue* queue = nullptr;

  Resources parts;
  double share = 0;        // The largest of its parts, over its weight.
  bool saturated = false;  // It cannot grow.
};

std::pair<const Branch*, const Branch*> SiblingsAbove(const Branch* a, const Branch* b) {
  while (a->depth > b->depth) a = a->parent;
  while (b->depth > a->depth) b = b->parent;
  while (a->parent != b->parent) {
    a = a->parent;
    b = b->parent;
  }
  return {a, b};
}

bool IsSaturated(const Cluster& cluster, const Queue& queue) {
  const Resources more = queue.demand.request.total().Excess(queue.allocated());
  return more.empty() || more.FindFirst([&cluster](const ResourceName& resource, Amount /*amount*/) {
    return cluster.usage().Taken(resource, Horizon::kSoon) >= cluster.capacity()[resource];
  });
}

// In billionths of the cluster, so that a count of GPUs can be scaled down.
Resources PartsOf(const Resources& used, const Resources& capacity) {
  Resources parts;
  capacity.ForEach([&](const ResourceName& resource, Amount total) {
    parts.Set(resource,
              static_cast<Amount>(absl::int128(std::min(used[resource], total)) * 1'000'000'000 / total));
  });
  return parts;
}

void Weigh(const Cluster& cluster, Branch& branch) {
  branch.parts =
      branch.queue != nullptr ? PartsOf(branch.queue->allocated(), cluster.capacity()) : Resources();
  branch.saturated = branch.queue == nullptr || IsSaturated(cluster, *branch.queue);
  double poorest = std::numeric_limits<double>::infinity();
  for (const auto& [key, child] : branch.children) {
    Weigh(cluster, *child);
    branch.saturated &= child->saturated;
    if (!child->saturated && child->share > 0) poorest = std::min(poorest, child->share);
  }
  for (const auto& [key, child] : branch.children) {
    const double scale = child->saturated || child->share == 0 ? 1 : poorest / child->share;
    child->parts.ForEach([&](const ResourceName& resource, Amount part) {
      branch.parts.Set(resource, branch.parts[resource] + std::llround(static_cast<double>(part) * scale));
    });
  }
  Amount dominant = 0;
  branch.parts.ForEach(
      [&dominant](const ResourceName& /*resource*/, Amount part) { dominant = std::max(dominant, part); });
  branch.share = static_cast<double>(dominant) / branch.weight;
}

Resources UsedIn(const Branch& branch, bool with_pipelined) {
  if (branch.queue != nullptr)
    return with_pipelined ? branch.queue->allocated() : branch.queue->usage.used.total();
  Resources used;
  for (const auto& [key, child] : branch.children) used += UsedIn(*child, with_pipelined);
  return used;
}

class DrfHierarchy final : public Plugin, public QueueOrder, public QueueCheck, public ReclaimRule {
 public:
  bool IsHierarchical() const override { return true; }

  std::string FaultOf(const Queue& queue) const override {
    return std::string(PathOf(queue.info).status().message());
  }

  bool Reads(QueueSetting setting) const override {
    return setting == QueueSetting::kHierarchy || setting == QueueSetting::kWeight;
  }

  void CheckQueue(const Cluster& /*cluster*/, const Queue& queue,
                  std::vector<std::string>& mistakes) const override {
    const absl::StatusOr<WeightedPath> path = WrittenPathOf(queue.info);
    if (!path.ok()) {
      mistakes.emplace_back(path.status().message());
    } else if (std::ranges::any_of(*path, [](const auto& level) { return level.second <= 0; })) {
      mistakes.emplace_back(
          "annotation volcano.sh/hierarchy-weights has a weight of 0 or less, which counts as 1");
    }
  }

  std::weak_ordering CompareQueues(const SessionView& session, const Queue& a,
                                   const Queue& b) const override {
    const auto [left, right] = Split(session.cluster, a, b);
    if (std::exchange(weighed_at_, session.cluster.nodes_version()) != session.cluster.nodes_version()) {
      Weigh(session.cluster, top_);
    }
    if (left->saturated != right->saturated) return left->saturated <=> right->saturated;
    const std::weak_ordering order = std::weak_order(left->share, right->share);
    return std::is_neq(order) ? order : left->key <=> right->key;
  }

  // The preemptor's branch starts as the poorer and does not end as the richer, so there is no way back. That
  // must also hold in what it lacks, or a branch that is rich in GPUs would lose its last CPUs.
  bool MayReclaim(const SessionView& session, const ReclaimRequest& reclaim) const override {
    const std::pair<const Branch*, const Branch*> sides =
        Split(session.cluster, reclaim.preemptor, reclaim.borrower);
    const Resources has = UsedIn(*sides.first, /*with_pipelined=*/true);
    const Resources lends = UsedIn(*sides.second, reclaim.is_pipelined);
    const auto evens_out = [&](const Resources& total) {
      constexpr double kRounding = 1e-12;
      const auto gap = [&](const Resources& selector, const Resources& giver) {
        return (giver.DominantShare(total) / sides.second->weight) -
               (selector.DominantShare(total) / sides.first->weight);
      };
      return gap(has, lends) > kRounding && gap(has + reclaim.gain, lends.Excess(reclaim.loss)) >= -kRounding;
    };
    const Resources& capacity = session.cluster.capacity();
    return evens_out(capacity) &&
           reclaim.freed.FindFirst([&](const ResourceName& resource, Amount /*amount*/) {
             return evens_out({{resource, capacity[resource]}});
           });
  }

 private:
  std::pair<const Branch*, const Branch*> Split(const Cluster& cluster, const Queue& a,
                                                const Queue& b) const {
    if (std::exchange(built_at_, cluster.shares_version()) != cluster.shares_version()) Build(cluster);
    return SiblingsAbove(leaves_.at(&a), leaves_.at(&b));
  }

  // Where queues disagree on a level's weight, the first by name counts.
  void Build(const Cluster& cluster) const {
    top_ = {};
    leaves_.clear();
    weighed_at_.reset();
    for (const auto& [name, queue] : cluster.queues()) {
      Branch* branch = &top_;
      for (const auto& [key, weight] : PathOf(queue->info).value_or(WeightedPath{{"root", 1}}))
        branch = &branch->Child(key, weight);
      // No level's name has a slash.
      Branch& leaf = branch->Child(absl::StrCat("/", name.view()), 1);
      if (queue->children.empty()) leaf.queue = queue.get();
      leaves_[queue.get()] = &leaf;
    }
  }

  mutable std::optional<uint64_t> built_at_;
  mutable std::optional<uint64_t> weighed_at_;
  mutable Branch top_;
  mutable absl::flat_hash_map<const Queue*, const Branch*> leaves_;
};

}  // namespace

std::unique_ptr<Plugin> MakeDrfHierarchy() { return std::make_unique<DrfHierarchy>(); }

}  // namespace basalt
