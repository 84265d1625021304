#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/cache/cache.h"
#include "scheduler/session/scheduler.h"

namespace basalt::api {

struct StartEstimates {
  // How many of the jobs that had ended by then did so by each rule.
  struct Basis {
    int by_limit = 0;  // Or a deadline.
    int by_estimate = 0;
    int by_history = 0;
    int by_overstatement = 0;
  };
  struct Start {
    absl::Time time;
    Basis basis;
    int undeclared = 0;  // Jobs that run then, and are taken never to end.
    bool has_assumed_pods = false;
    absl::Duration step;  // The `least_step` by then.
  };

  std::map<JobKey, Start> starts;
  // For the jobs that have none: those in their way whose ends are not known, the largest first.
  std::vector<JobKey> undeclared;
  bool was_cut_short = false;
  bool calls_out = false;  // The conf has remote plugins, which are not asked about the future.
};

struct EstimateOptions {
  // The pods that a job will get once it is admitted. Others are taken to divide their `minResources` evenly.
  std::map<JobKey, std::vector<PodInfo>> future_pods;
  std::function<bool()> may_go_on = [] { return true; };
  // What happens within this time is played at once, at its end. That is less exact, and takes fewer
  // sessions.
  std::function<absl::Duration()> least_step = [] { return absl::ZeroDuration(); };
};

// Plays the scheduler forward, with no new arrivals, until the wanted jobs have had their minimum bound or
// nothing more is known. It uses up the cache, which must be a copy.
StartEstimates EstimateStarts(Cache& cache, Scheduler& scheduler, absl::Time now, std::set<JobKey> wanted,
                              EstimateOptions options);

}  // namespace basalt::api
