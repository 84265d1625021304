// Divides the cluster between queues by weight, one resource at a time.
//
// Each queue's share is its weight times a common level, but at least its guarantee and at most what it wants
// and may have. The level is the highest at which the shares still fit. On 12 CPUs with weights 1, 1 and 3,
// where the first queue wants only 2 and the others all they can get, the shares are 2, 2.5 and 7.5.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "plugins/shares/guarantees.h"
#include "plugins/shares/shareable.h"
#include "plugins/shares/water_filling.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

class Proportion final : public Plugin,
                         public QueueOrder,
                         public QueueCheck,
                         public AdmissionRule,
                         public ShareRule,
                         public ReclaimRule,
                         public ClusterObserver,
                         public TwinRule {
 public:
  bool Reads(QueueSetting setting) const override {
    return setting == QueueSetting::kWeight || setting == QueueSetting::kPriority ||
           setting == QueueSetting::kGuarantee;
  }

  // By priority, then the queue that has the least of its share.
  std::weak_ordering CompareQueues(const SessionView& session, const Queue& a,
                                   const Queue& b) const override {
    if (a.info.priority != b.info.priority) return b.info.priority <=> a.info.priority;
    Refresh(session.cluster);
    return std::weak_order(Fullness(session.cluster, a), Fullness(session.cluster, b));
  }

  // What runs beyond a job's `minResources` is not counted, since it can be taken back.
  Refusal Admit(const SessionView& session, const Job& job, const Preemptible& preemptible) const override {
    const Queue& queue = *job.queue;
    const Resources claimed = (queue.demand.within_minimum.total() + queue.demand.inqueue.total())
                                  .Excess(preemptible.within_minimum + preemptible.inqueue);
    const auto is_short = [&](const ResourceName& resource, Amount amount) {
      return SaturatingAdd(claimed[resource], amount) > MostFor(session.cluster, queue, resource);
    };
    const auto short_of = job.spec().min_resources->FindFirst(is_short);
    if (!short_of) return {};
    const Amount needed = SaturatingAdd(claimed[*short_of], (*job.spec().min_resources)[*short_of]);
    return {.text = "queue resource quota insufficient: insufficient",
            .resource = short_of,
            .all_short = AllShort(*job.spec().min_resources, session.cluster.capacity(), is_short),
            .nodes_help = needed <= queue.info.capability[*short_of],
            .code = ReasonCode::kQueueLimit};
  }

  Amount Deserved(const SessionView& session, const Queue& queue,
                  const ResourceName& resource) const override {
    Refresh(session.cluster);
    return ShareOf(session.cluster, queue)[resource];
  }

  Amount UncappedDeserved(const SessionView& session, const Queue& queue,
                          const ResourceName& resource) const override {
    Refresh(session.cluster);
    const QueueDemand uncapped = DemandOf(session.cluster, queue, resource, kUnlimited);
    const QueueDemand actual = DemandOf(session.cluster, queue, resource, queue.demand.request[resource]);
    const Amount total = shareable_.ForAnyPod(session.cluster)[resource];
    return uncapped.At(total == 0 ? 0 : fillings_[resource].filling.HighestLevel(total, actual, uncapped));
  }

  // Without others' guarantees only the nodes set a limit, and they give the better reason.
  Amount RealCapability(const SessionView& session, const Queue& queue,
                        const ResourceName& resource) const override {
    const bool withheld = guarantees_.Beside(session.cluster, queue, resource) > 0;
    return withheld ? MostFor(session.cluster, queue, resource) : kUnlimited;
  }

  Amount Unreserved(const SessionView& session, const Queue& queue, const ResourceName& resource,
                    Amount size) const override {
    return guarantees_.Unreserved(session.cluster, queue, resource, size);
  }

  std::string ExplainLimit(const SessionView& session, const Queue& queue,
                           const ResourceName& resource) const override {
    return guarantees_.Explain(session.cluster, queue, resource);
  }

  bool MayReclaim(const SessionView& session, const ReclaimRequest& reclaim) const override {
    const auto over_share = [&](const ResourceName& resource, Amount /*amount*/) {
      return reclaim.UsedBy(reclaim.borrower, resource) >
             std::min(reclaim.borrower.info.capability[resource],
                      Deserved(session, reclaim.borrower, resource));
    };
    return reclaim.freed.FindFirst(over_share).has_value();
  }

  void OnTaskAdded(const Cluster& /*cluster*/, const Task& task) override { shareable_.CountTask(task, +1); }
  void OnTaskRemoved(const Cluster& /*cluster*/, const Task& task) override {
    shareable_.CountTask(task, -1);
  }

 private:
  Amount MostFor(const Cluster& cluster, const Queue& queue, const ResourceName& resource) const {
    const Amount left = cluster.capacity()[resource] - guarantees_.Beside(cluster, queue, resource);
    return std::min(queue.info.capability[resource],
                    std::max(left, guarantees_.Of(cluster, queue, resource)));
  }

  // A queue that uses what it has no share of counts as full.
  double Fullness(const Cluster& cluster, const Queue& queue) const {
    const Resources& share = ShareOf(cluster, queue);
    double fullness = 0;
    queue.allocated().ForEach([&](const ResourceName& resource, Amount amount) {
      // Every queue gets the pod slots that it wants, so they would only show how much of it waits.
      if (resource == ResourceName::Pods()) return;
      const Amount whole = share[resource];
      fullness =
          std::max(fullness, whole == 0 ? 1 : static_cast<double>(amount) / static_cast<double>(whole));
    });
    return fullness;
  }

  QueueDemand DemandOf(const Cluster& cluster, const Queue& queue, const ResourceName& resource,
                       Amount wanted) const {
    if (!queue.children.empty()) return {};
    const Amount least = guarantees_.Of(cluster, queue, resource);
    return {std::max(1, queue.info.weight), least,
            std::max(least, std::min(wanted, MostFor(cluster, queue, resource)))};
  }

  // After `Refresh`.
  const Resources& ShareOf(const Cluster& cluster, const Queue& queue) const {
    const auto [entry, is_new] = shares_.try_emplace(&queue);
    if (!is_new) return entry->second;
    for (const auto& [resource, filled] : fillings_)
      entry->second.Set(resource,
                        DemandOf(cluster, queue, resource, queue.demand.request[resource]).At(filled.level));
    return entry->second;
  }

  void Refresh(const Cluster& cluster) const {
    if (std::exchange(shares_version_, cluster.shares_version()) == cluster.shares_version()) return;
    shares_.clear();
    fillings_.clear();
    const Resources shareable = shareable_.ForWaitingPods(cluster);
    std::vector<QueueDemand> demands;
    cluster.capacity().ForEach([&](const ResourceName& resource, Amount /*amount*/) {
      demands.clear();
      for (const auto& [name, queue] : cluster.queues()) {
        const QueueDemand demand = DemandOf(cluster, *queue, resource, queue->demand.request[resource]);
        if (demand.most > 0) demands.push_back(demand);
      }
      Filled& filled = fillings_[resource] = {WaterFilling(demands)};
      filled.level = filled.filling.HighestLevel(shareable[resource]);
    });
  }

  struct Filled {
    WaterFilling filling;
    absl::int128 level;
  };

  Guarantees guarantees_;
  mutable ShareableResources shareable_;
  mutable std::optional<uint64_t> shares_version_;
  mutable absl::flat_hash_map<ResourceName, Filled> fillings_;
  mutable absl::flat_hash_map<const Queue*, Resources> shares_;  // Of the queues that were asked about.
};

BASALT_REGISTER_PLUGIN("proportion", Proportion);

}  // namespace
}  // namespace basalt
