#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "scheduler/session/hooks.h"

namespace basalt {

// A score that depends on more than one node, be it only because it is scaled over the candidates.
class Preference : public ClusterObserver {
 public:
  using Nodes = absl::Span<const Node* const>;

  // False only if all nodes would score alike.
  virtual bool Applies(const Cluster& cluster, const PodInfo& pod) = 0;
  // From 0 to 100 for each of `nodes`, of which there are some.
  virtual std::vector<int64_t> Score(const Cluster& cluster, const PodInfo& pod, Nodes nodes) = 0;
  // As `ClusterScorer::AddTraits`.
  virtual bool AddTraits(const Cluster& cluster, const PodInfo& pod, NodeTraits& traits) = 0;
};

std::unique_ptr<Preference> MakeNodeAffinityPreference();
std::unique_ptr<Preference> MakeTaintPreference();
std::unique_ptr<Preference> MakeImagePreference();
std::unique_ptr<Preference> MakePodAffinityPreference();
std::unique_ptr<Preference> MakeSpreadPreference();

}  // namespace basalt
