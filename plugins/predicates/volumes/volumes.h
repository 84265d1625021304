#pragma once

#include "plugins/predicates/volumes/volume_rules.h"
#include "scheduler/session/conf/arguments.h"

namespace basalt {

// The part of `predicates` that is about volumes. The plugin passes the filter and the counts on to it.
class Volumes : public LateBinder, public ClusterScorer {
 public:
  explicit Volumes(Arguments& arguments);

  bool PrepareVolumes(const SessionView& session, const Task& task,
                      std::vector<VolumeOrder>& orders) const override;
  absl::Duration Patience() const override { return patience_; }

  // Steers a pod away from the nodes where its volume could not be provisioned.
  bool Scores(const SessionView& session, const Task& task) const override;
  void AddScores(const SessionView& session, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override;

 protected:
  // Null for a pod with no claims.
  std::unique_ptr<NodeTest> PrepareVolumeTest(const SessionView& session, const Task& task,
                                              Horizon horizon) const;
  void CountClaims(const Cluster& cluster, const Task& task, int sign) {
    ledger_.CountTask(cluster, task, sign);
  }

 private:
  VolumeSwitches on_;
  absl::Duration patience_;
  mutable ClaimLedger ledger_;
};

}  // namespace basalt
