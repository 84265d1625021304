#pragma once

// The JobFlow controller, as a function.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "scheduler/controllers/flow/job_flow.h"
#include "scheduler/controllers/flow/status.h"
#include "scheduler/controllers/job/api/spec.h"

namespace basalt::flow {

// A Job that the JobFlow owns.
struct StepJob {
  static StepJob Of(const jobs::JobSpec& job, const jobs::JobStatus& status);

  kube::ObjectId id;
  absl::Time created;
  jobs::Phase phase = jobs::Phase::kPending;
  absl::Time since;
  int32_t restarts = 0;
  std::string running_duration;
  std::map<std::string, jobs::PodCounts> tasks;
  std::map<std::string, int32_t> replicas;  // By task.
  bool deleted = false;                     // It is going, or has gone.
};

// The API server did not create or delete a step's Job.
struct WriteError {
  jobs::KubeEvent event;  // Without a reason if the failure is not worth telling.
  absl::Time retry_at;
};

struct Observed {
  FlowSpec flow;
  FlowStatus status;
  // By name. One that is missing here while the status lists it is taken to have been deleted.
  std::map<std::string, StepJob> jobs;
  std::map<std::string, WriteError> write_errors;  // By the Job's name.
  // In the JobFlow's namespace. Null if there is none.
  std::function<const JobTemplate*(const std::string& name)> find_template;
};

struct NewJob {
  std::string name;
  Json manifest;
  kube::ObjectId job_template;  // What it was made of.
  int32_t template_generation = 0;
  std::vector<jobs::KubeEvent> warnings;  // To report once it exists.
};

// The status is stored first, and the rest is done only if that succeeds.
struct Changes {
  FlowStatus status;
  std::vector<jobs::KubeEvent> events;             // What the new status has decided.
  std::vector<jobs::KubeEvent> persistent_events;  // Each is recorded once, however many syncs repeat it.
  std::vector<NewJob> create_jobs;
  std::vector<kube::ObjectId> delete_jobs;
  absl::Time wake_at = absl::InfiniteFuture();
};

Changes Decide(const Observed& observed, absl::Time now);

// Whether this is a step's Job whose outcome the status does not hold yet.
bool AwaitsOutcome(const Observed& observed, const std::string& job);

}  // namespace basalt::flow
