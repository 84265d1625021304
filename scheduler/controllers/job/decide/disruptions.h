#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

// Tells the pods that a Job loses to drains and dead nodes from its own failures, and keeps its history of
// both. It is a part of one decision.
class Disruptions {
 public:
  Disruptions(const Observed& observed, absl::Time now, Changes& changes)
      : observed_(observed), now_(now), changes_(changes) {}

  // Call it before `UpdateExpectations`, which forgets the pods that have gone.
  void RecordLosses();
  // And this at the end of the decision.
  void RememberNodes();

  // A node that dies takes its peers down before it is known to be unreachable. So the last retry of a Job
  // that saves its work is not spent until that could be known.
  bool AwaitsNewsOfNodes(const std::vector<PolicyAction>& actions);
  // For the actions that restart the Job, or have failed it. `stopped` are the pods that go because of them.
  void RecordRestart(const std::vector<PolicyAction>& actions, const ReplicaIds& stopped, bool spent_retry);

  // Whether the pods that a restart deletes have been asked to save already, or have lost a peer without
  // which they cannot.
  bool HadTimeToSave() const;

 private:
  struct Loss {
    ReplicaId replica;
    const JobPod* pod = nullptr;  // Null if it went while no controller ran.
    std::string node;
    std::string reason;
    std::string message;
  };

  Expectations& expectations() const { return *status_.expectations; }
  Loss LossOf(const ReplicaId& replica, const JobPod* pod) const;
  std::vector<Loss> FindLosses() const;
  void CheckSettings();
  void RefundRetry();
  bool Continues(const Disruption& last, const Loss& loss, bool is_first) const;
  void Record(const Loss& loss, bool is_first);
  void Append(const Loss& loss);
  void Excuse(const Loss& loss);
  void FollowSave();
  int32_t MaxDisruptions() const;
  absl::Duration Grace() const;

  const Observed& observed_;
  const JobSpec& job_ = observed_.job;
  const absl::Time now_;
  Changes& changes_;
  JobStatus& status_ = changes_.status;
};

}  // namespace basalt::jobs
