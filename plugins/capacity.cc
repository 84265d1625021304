// Gives each queue the amounts in its `spec.deserved`. A queue may borrow what others leave idle, up to its
// capability, and `reclaim` takes back what was borrowed. With `enableHierarchy` the queues form a tree.
//
// A share says nothing of a resource that it does not name. Such a resource comes with the named ones: a
// queue that deserves 4 GPUs may reclaim CPUs for its first 4 GPU pods, and those pods keep theirs. A pod
// that asks for nothing that is named has only borrowed what it uses.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "plugins/shares/branches.h"
#include "plugins/shares/gpu_models.h"
#include "plugins/shares/guarantees.h"
#include "plugins/shares/queue_keys.h"
#include "scheduler/base/text.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

// Whether the share names a part of the resource, such as one model of it.
bool NamesPartOf(const Queue& queue, absl::string_view resource) {
  const auto is_part = [resource](const ResourceName& key, Amount /*amount*/) {
    return key.view() != resource &&
           (BaseOf(key.view()) == resource || key.view().substr(0, key.view().find('@')) == resource);
  };
  return queue.info.guarantee.FindFirst(is_part) ||
         std::ranges::any_of(queue.info.deserved.entries(),
                             [&](const auto& each) { return is_part(each.first, each.second); });
}

// `kUnlimited` if the share does not name the resource. One that names some models and no total has none of
// the others.
Amount StatedDeserved(const Queue& queue, const ResourceName& resource) {
  const Amount deserved = queue.info.deserved[resource];
  const Amount guarantee = queue.info.guarantee[resource];
  if (deserved != kUnlimited) return std::max(deserved, guarantee);
  if (guarantee > 0) return guarantee;
  const size_t at = resource.view().find('@');
  if (at == absl::string_view::npos) return kUnlimited;
  const absl::string_view total = resource.view().substr(0, at);
  return NamesPartOf(queue, total) && StatedDeserved(queue, ResourceName(total)) == kUnlimited ? 0
                                                                                               : kUnlimited;
}

bool HasShare(const Queue& queue) { return queue.info.deserved != Limits() || !queue.info.guarantee.empty(); }

bool NamesAny(const Queue& queue, const Resources& resources) {
  const auto named = [&](const ResourceName& name, Amount /*amount*/) {
    return StatedDeserved(queue, name) != kUnlimited;
  };
  return resources.FindFirst(named).has_value();
}

// The largest fraction of its share that it uses. A queue with no share counts as full.
double UsedPart(const Queue& queue) {
  double part = HasShare(queue) ? 0 : 1;
  queue.allocated().ForEach([&](const ResourceName& resource, Amount amount) {
    const Amount deserved = StatedDeserved(queue, resource);
    if (deserved == kUnlimited) return;
    part = std::max(part, deserved == 0 ? 1 : static_cast<double>(amount) / static_cast<double>(deserved));
  });
  return part;
}

// Whether what the victims use is borrowed, as seen from `queue`, which is theirs or an ancestor of it.
bool IsBorrowed(const Queue& queue, const ReclaimRequest& reclaim) {
  const auto over_share = [&](const ResourceName& resource, Amount /*amount*/) {
    return reclaim.UsedBy(queue, resource) > StatedDeserved(queue, resource);
  };
  const auto unnamed_and_used = [&](const ResourceName& resource, Amount /*amount*/) {
    // Every pod has a slot, so slots alone would make a borrowing queue of every queue.
    if (reclaim.loss.empty() && resource == ResourceName::Pods()) return false;
    return StatedDeserved(queue, resource) == kUnlimited && reclaim.UsedBy(queue, resource) > 0;
  };
  if (!HasShare(queue) || reclaim.freed.FindFirst(over_share)) return true;
  const bool covered = NamesAny(queue, reclaim.loss) && !reclaim.loss.FindFirst(over_share);
  return !covered && reclaim.freed.FindFirst(unnamed_and_used);
}

// A preemptor lacks GPUs, and the victims are charged for GPUs of some model.
Resources FreedWithParts(const ReclaimRequest& reclaim) {
  Resources freed = reclaim.freed;
  const auto add = [&](const ResourceName& key, Amount amount) {
    const absl::string_view base = BaseOf(key.view());
    if (base.size() < key.view().size() && reclaim.freed[ResourceName(base)] > 0) freed.Set(key, amount);
  };
  reclaim.loss.ForEach(add);
  if (!reclaim.loss.empty()) return freed;
  reclaim.borrower.usage.used.total().ForEach(add);
  reclaim.borrower.usage.pipelined.total().ForEach(add);
  return freed;
}

class Capacity final : public Plugin,
                       public QueueOrder,
                       public QueueCheck,
                       public AdmissionRule,
                       public ShareRule,
                       public ReclaimRule,
                       public TwinRule {
 public:
  explicit Capacity(Arguments& arguments)
      : tree_(arguments.Hierarchy()), ancestors_in_reclaim_(arguments.Int("ancestorReclaimLevel", 0)) {
    if (ancestors_in_reclaim_ < 0) arguments.Warn("ancestorReclaimLevel", "a negative level counts as 0");
    arguments.Accept("capacity.DynamicResourceAllocationEnable");
    arguments.Accept("capacity.DRAConsumableCapacityEnable");
    if (const std::vector<std::string> labels = arguments.List("capacity.modelLabels"); !labels.empty())
      AddPart(MakeGpuModels(labels));
  }

  bool NeedsTree() const override { return tree_; }
  bool IsHierarchical() const override { return tree_; }
  bool FollowsParents() const override { return true; }

  bool Reads(QueueSetting setting) const override {
    return setting == QueueSetting::kDeserved || setting == QueueSetting::kPriority ||
           setting == QueueSetting::kGuarantee;
  }

  void CheckQueue(const Cluster& /*cluster*/, const Queue& queue,
                  std::vector<std::string>& mistakes) const override {
    queue.info.guarantee.ForEach([&](const ResourceName& resource, Amount amount) {
      const Queue* above = queue.parent;
      while (above != nullptr && amount <= above->info.capability[resource]) above = above->parent;
      if (above == nullptr) return;
      mistakes.push_back(absl::StrCat("spec.guarantee.resource[", resource.view(),
                                      "] is above the capability of queue ", Quote(above->name().view()),
                                      ", so only that capability is kept for the queue"));
    });
  }

  std::string FaultOf(const Queue& queue) const override {
    if (queue.children.empty()) return queue.tree_fault;
    return "it has queues below it, and only a queue that has none may run jobs";
  }

  std::weak_ordering CompareQueues(const SessionView& /*session*/, const Queue& a,
                                   const Queue& b) const override {
    if (a.info.priority != b.info.priority) return b.info.priority <=> a.info.priority;
    const auto [left, right] = WherePathsSplit(a, b);
    if (const auto order = std::weak_order(UsedPart(*left), UsedPart(*right)); std::is_neq(order))
      return order;
    if (HasShare(*left) != HasShare(*right)) return HasShare(*right) <=> HasShare(*left);
    return CompareBranchNames(*left, *right);
  }

  // What runs beyond a job's `minResources` is not counted, since it can be taken back.
  Refusal Admit(const SessionView& session, const Job& job, const Preemptible& preemptible) const override {
    Resources freed = preemptible.within_minimum + preemptible.inqueue;
    const Resources own_needs = job.queue->demand.within_minimum.total() + job.queue->demand.inqueue.total() +
                                *job.spec().min_resources;
    for (const Queue* queue = job.queue; queue != nullptr; queue = queue->parent) {
      const bool own = queue == job.queue;
      const Resources needed =
          (queue->demand.within_minimum.total() + queue->demand.inqueue.total()).Excess(freed) +
          *job.spec().min_resources;
      const auto is_short = [&](const ResourceName& name, Amount /*amount*/) {
        // What its siblings were promised beyond their guarantees, they will not be given.
        if (!own && own_needs[name] <= guarantees_.Of(session.cluster, *job.queue, name)) return false;
        return needed[name] >
               (own ? CapabilityOf(session.cluster, *queue, name)
                    : std::min(queue->info.capability[name], RealCapability(session, *queue, name)));
      };
      if (const auto short_of = job.spec().min_resources->FindFirst(is_short)) {
        return {
            .text = own ? "queue resource quota insufficient: insufficient"
                        : "queue resource quota insufficient in a queue above it: insufficient",
            .resource = short_of,
            .all_short = AllShort(*job.spec().min_resources, session.cluster.capacity(), is_short),
            .nodes_help = needed[*short_of] <= CapabilityIn(session.cluster, kUnlimited, *queue, *short_of),
            .code = ReasonCode::kQueueLimit};
      }
      // What it could reclaim may be what fills the ancestors.
      if (own) freed += preemptible.elastic;
    }
    return {};
  }

  Amount Deserved(const SessionView& session, const Queue& queue,
                  const ResourceName& resource) const override {
    return std::min(StatedDeserved(queue, resource), RealCapability(session, queue, resource));
  }

  Amount UncappedDeserved(const SessionView& session, const Queue& queue,
                          const ResourceName& resource) const override {
    return Deserved(session, queue, resource);
  }

  // Without others' guarantees only the nodes set a limit, and they give the better reason.
  Amount RealCapability(const SessionView& session, const Queue& queue,
                        const ResourceName& resource) const override {
    const bool withheld = guarantees_.Beside(session.cluster, queue, resource) > 0;
    return withheld ? CapabilityOf(session.cluster, queue, resource) : kUnlimited;
  }

  Amount Unreserved(const SessionView& session, const Queue& queue, const ResourceName& resource,
                    Amount size) const override {
    return guarantees_.Unreserved(session.cluster, queue, resource, size);
  }

  std::string ExplainLimit(const SessionView& session, const Queue& queue,
                           const ResourceName& resource) const override {
    return guarantees_.Explain(session.cluster, queue, resource);
  }

  bool MayClaim(const SessionView& /*session*/, const Queue& queue, const Resources& wanted) const override {
    return NamesAny(queue, wanted) || wanted.FindFirst([&queue](const ResourceName& name, Amount /*amount*/) {
      return NamesPartOf(queue, name.view());
    });
  }

  bool MayReclaim(const SessionView& session, const ReclaimRequest& asked) const override {
    const Resources freed = HasPartialKeys(session.cluster) ? FreedWithParts(asked) : asked.freed;
    const ReclaimRequest reclaim{asked.preemptor, asked.gain, asked.borrower,
                                 asked.loss,      freed,      asked.is_pipelined};
    const auto below_guarantee = [&](const ResourceName& resource, Amount /*amount*/) {
      return reclaim.loss[resource] > 0 &&
             reclaim.UsedBy(reclaim.borrower, resource) - reclaim.loss[resource] <
                 reclaim.borrower.info.guarantee[resource];
    };
    if (!IsBorrowed(reclaim.borrower, reclaim) || reclaim.freed.FindFirst(below_guarantee)) return false;
    const Queue* above = reclaim.borrower.parent;
    for (int64_t level = 0; level < ancestors_in_reclaim_; ++level, above = above->parent) {
      if (above == nullptr || reclaim.preemptor.IsWithin(*above)) break;
      if (!IsBorrowed(*above, reclaim)) return false;
    }
    return true;
  }

 private:
  bool HasPartialKeys(const Cluster& cluster) const {
    if (std::exchange(queues_version_, cluster.queues_version()) != cluster.queues_version())
      has_partial_keys_ = !PartialKeysOf(cluster).empty();
    return has_partial_keys_;
  }

  Amount CapabilityOf(const Cluster& cluster, const Queue& queue, const ResourceName& resource) const {
    return CapabilityIn(cluster, cluster.capacity()[resource], queue, resource);
  }

  // The most that it can have of `total`: what its parent can, less its siblings' guarantees.
  Amount CapabilityIn(const Cluster& cluster, Amount total, const Queue& queue,
                      const ResourceName& resource) const {
    const Amount above =
        queue.parent != nullptr ? CapabilityIn(cluster, total, *queue.parent, resource) : total;
    const Amount available = std::max(guarantees_.Of(cluster, queue, resource),
                                      above - guarantees_.Beside(cluster, queue, resource));
    return std::min(queue.info.capability[resource], available);
  }

  const bool tree_;
  const int64_t ancestors_in_reclaim_;
  Guarantees guarantees_;
  mutable std::optional<uint64_t> queues_version_;
  mutable bool has_partial_keys_ = false;
};

BASALT_REGISTER_PLUGIN("capacity", Capacity);

}  // namespace
}  // namespace basalt
