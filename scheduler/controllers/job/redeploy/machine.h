#pragma once

// The phases of a redeploy. docs/jobs/redeploy.md has the diagram.

#include <optional>
#include <vector>

#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

// Gives a Job that has `spec.redeploy` its `status.redeploy`, and takes that from one that has not.
void OpenRedeploy(const Observed& observed, absl::Time now, Changes& changes);

// Takes at most one step for an active Job whose expectations are up to date, so that each phase is stored
// before anything is done in it. If all the pods are to be replaced, returns the event that says why.
std::optional<KubeEvent> StepRedeploy(const Observed& observed,
                                      const std::vector<ObservedEvent>& observed_events, absl::Time now,
                                      Changes& changes);

// The same for a Job that is being deleted. True once it may go.
bool SaveBeforeDeletion(const Observed& observed, absl::Time now, Changes& changes);

// Whether the workload has stopped for a redeploy that was given up. Its exit must not pass for success.
bool HasStoppedInVain(const JobSpec& job, const JobStatus& status);

// Gives the tasks the templates from which pods are to be made: the spec's, or those of the last good
// version. If they are the `UncheckedTemplates`, their fault is ignored.
void ApplyRevisionInForce(JobSpec& job, const JobStatus& status);

}  // namespace basalt::jobs
