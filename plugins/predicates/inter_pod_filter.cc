#include "plugins/predicates/inter_pod_filter.h"

#include "plugins/predicates/affinity_domains.h"
#include "plugins/predicates/inter_pod_rules.h"

namespace basalt {
namespace {

class InterPodFilter final : public Plugin,
                             public ClusterFilter,
                             public DomainSource,
                             public ClusterObserver {
 public:
  explicit InterPodFilter(Arguments& arguments)
      : affinity_(arguments.Bool("predicate.PodAffinityEnable", true)),
        spread_(arguments.Bool("predicate.PodTopologySpreadEnable", true)) {}

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& session, const Task& task,
                                          Horizon horizon) const override {
    InterPodRules rules(session.cluster, task.pod, horizon);
    if (affinity_) {
      rules.AddAffinity(pods_);
      rules.AddAntiAffinity(pods_, existing_anti_affinity_);
    }
    if (spread_) rules.AddSpread(pods_);
    return rules.empty() ? nullptr : std::make_unique<InterPodRules>(std::move(rules));
  }

  bool TreatsAlike(const Task& a, const Task& b) const override { return a.pod.labels == b.pod.labels; }
  bool DependsOnPeers(const Task& task) const override {
    return !task.shape().affinity.required.empty() || !task.shape().spread.empty();
  }

  std::vector<DomainOffer> OfferDomains(const SessionView& session,
                                        absl::Span<Task* const> tasks) const override {
    return affinity_ ? AffinityDomains(session.cluster, tasks) : std::vector<DomainOffer>();
  }

  void OnNodeAdded(const Cluster& /*cluster*/, const Node& node) override { pods_.CountNode(node, +1); }
  void OnNodeRemoved(const Cluster& /*cluster*/, const Node& node) override { pods_.CountNode(node, -1); }
  void OnTaskAdded(const Cluster& cluster, const Task& task) override { CountTask(cluster, task, +1); }
  void OnTaskRemoved(const Cluster& cluster, const Task& task) override { CountTask(cluster, task, -1); }

 private:
  void CountTask(const Cluster& cluster, const Task& task, int sign) {
    pods_.CountTask(cluster, task, sign);
    for (const PodTerm& term : task.shape().anti_affinity.required)
      existing_anti_affinity_.CountTerm(task, term, 1, sign);
  }

  const bool affinity_;
  const bool spread_;
  mutable PodCounter pods_;
  TermCounter existing_anti_affinity_;
};

}  // namespace

std::unique_ptr<Plugin> MakeInterPodFilter(Arguments& arguments) {
  return std::make_unique<InterPodFilter>(arguments);
}

}  // namespace basalt
