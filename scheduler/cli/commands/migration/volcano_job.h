#pragma once

// What Volcano's controller needs of a Job. It relies on defaults that its webhook stores, which Basalt
// applies without storing them.

#include <set>
#include <string>
#include <vector>

#include "scheduler/base/json.h"

namespace basalt::commands {

struct SchedulerRenaming {
  std::string volcano;            // Also for a Job that names no scheduler.
  std::set<std::string> retired;  // Those that only Basalt answers to.
};

struct VolcanoJob {
  Json object;
  std::set<std::string> changed;  // The fields. Empty if `object` is as it was.
  // What Volcano will do differently all the same, each as a sentence without its full stop.
  std::vector<std::string> caveats;
};

// Every value is the one that Basalt has been using, so the Job's pods are those that either controller
// wants.
VolcanoJob PrepareForVolcano(JsonView job, const SchedulerRenaming& schedulers);

}  // namespace basalt::commands
