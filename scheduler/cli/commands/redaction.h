#pragma once

#include "scheduler/base/json.h"
#include "scheduler/kube/resource.h"

namespace basalt::commands {

// Only the fields that scheduling reads, by a list of what to keep: a field that Kubernetes gains later is
// left out too.
Json Redact(const kube::Resource& resource, JsonView object);

}  // namespace basalt::commands
