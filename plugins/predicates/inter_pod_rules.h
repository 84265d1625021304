#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "plugins/constraints/pod_counter.h"
#include "plugins/constraints/term_counter.h"
#include "scheduler/session/hooks.h"

namespace basalt {

// One task's hard rules about other pods: inter-pod affinity both ways, and topology spread.
class InterPodRules final : public NodeTest {
 public:
  InterPodRules(const Cluster& cluster, const PodInfo& pod, Horizon horizon)
      : cluster_(cluster), pod_(pod), horizon_(horizon) {}

  void AddAffinity(PodCounter& pods);
  // `existing_anti_affinity` has the required anti-affinity terms of the pods on nodes.
  void AddAntiAffinity(PodCounter& pods, const TermCounter& existing_anti_affinity);
  void AddSpread(PodCounter& pods);

  bool empty() const {
    return affinity_.empty() && anti_affinity_.empty() && existing_anti_affinity_.empty() && spread_.empty();
  }
  Refusal Check(const Node& node) const override;
  bool RefusesShape(const Node& node) const override { return MeetsAny(anti_affinity_, node); }

 private:
  using Counts = std::shared_ptr<const DomainCounts>;

  struct SpreadLimit {
    Counts counts;
    int64_t most = 0;  // That a domain may have before the pod joins it.
  };

  bool MatchesAffinity(const Node& node) const;
  bool MeetsAny(const std::vector<Counts>& others, const Node& node) const;

  const Cluster& cluster_;
  const PodInfo& pod_;
  Horizon horizon_;

  std::vector<Counts> affinity_;
  Horizon affinity_at_ = Horizon::kNow;
  bool is_first_ = false;
  std::vector<Counts> anti_affinity_;
  std::vector<Counts> existing_anti_affinity_;
  std::vector<SpreadLimit> spread_;
};

}  // namespace basalt
