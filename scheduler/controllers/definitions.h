#pragma once

#include "scheduler/kube/resource.h"
#include "scheduler/loop/dispatcher.h"

namespace basalt {

// Reads the definition of Job or CronJob, and logs which of Basalt's fields the API server would drop. It
// does so when Volcano's own definition is installed.
Errand WarnOfDroppedFields(Dispatcher& api, kube::Resource resource);

}  // namespace basalt
