// The checkpoint protocol. The request goes on the PodGroup, and the scheduler passes it on to the pods.
#include <algorithm>

#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/redeploy/driver.h"
#include "scheduler/model/checkpoint.h"

namespace basalt::jobs {
namespace {

class AnnotationsDriver final : public Driver {
 public:
  void MutatePod(const JobSpec& job, PodDraft& pod) const override {
    if (job.redeploy->allow_non_restored_state && !pod.status.checkpoint.path.empty())
      pod.AddVariable(PodDraft::Into::kInitContainersToo, kAllowNonRestoredVariable, "true");
  }

  Progress Savepoint(const Observed& observed, const JobStatus& status) const override {
    const RedeployState& state = *status.redeploy;
    if (Fingerprint(status.checkpoint) != state.known &&
        status.checkpoint.time >= state.since - kEarliestAnswer)
      return Progress::DoneIf(true);
    // One that is being deleted may still save as it stops.
    const auto runs = [](const auto& entry) { return entry.second.phase == PodPhase::kRunning; };
    return std::ranges::any_of(observed.pods, runs) ? Progress() : Progress::Failed("no pod is running");
  }
};

}  // namespace

std::unique_ptr<Driver> MakeAnnotationsDriver() { return std::make_unique<AnnotationsDriver>(); }

}  // namespace basalt::jobs
