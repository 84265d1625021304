#pragma once

// The CronJob controller, as a function.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/controllers/cron/cron_job.h"

namespace basalt::cron {

struct Observed {
  // Takes in one of its Jobs. What that proves is remembered after it has gone.
  void Put(Run run, absl::Time now);

  CronSpec cron;
  CronStatus status;
  std::map<std::string, Run> runs;              // Those that it owns, by name.
  absl::Time fired = absl::InfinitePast();      // The latest tick that is known to have had a Job.
  absl::Time succeeded = absl::InfinitePast();  // When one of them last completed.
  std::optional<Refusal> refused;               // By the API server.
};

// The status is stored first, and the rest is done only if that succeeds.
struct Changes {
  CronStatus status;
  std::vector<jobs::KubeEvent> events;             // What the new status has decided.
  std::vector<jobs::KubeEvent> persistent_events;  // Each is recorded once, however many syncs repeat it.
  std::vector<kube::ObjectId> delete_jobs;
  std::optional<absl::Time> fire;  // The tick to make a Job for.
  absl::Time wake_at = absl::InfiniteFuture();
};

Changes Decide(const Observed& observed, absl::Time now);

}  // namespace basalt::cron
