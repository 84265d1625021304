#pragma once

#include "scheduler/kube/json.h"
#include "scheduler/kube/resource.h"

namespace basalt::ctl {

// Only the fields that scheduling reads, by a list of what to keep: a field that Kubernetes gains later is
// left out too.
kube::Json Redact(const kube::Resource& resource, kube::JsonView object);

}  // namespace basalt::ctl
