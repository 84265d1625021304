#pragma once

#include "scheduler/base/json.h"
#include "scheduler/kube/resource.h"

namespace basalt::commands {

// The object without what may be secret. A built-in kind or a pod template keeps only the fields that the
// converter of manifests reads, so a field that Kubernetes gains later is left out too. The specs of
// Volcano's kinds are about scheduling, and are kept whole but for a Job's templates, plugin arguments and
// `redeploy`.
Json Redact(const kube::Resource& resource, JsonView object);

}  // namespace basalt::commands
