#pragma once

#include <optional>

#include "scheduler/base/json.h"
#include "scheduler/kube/resource.h"
#include "scheduler/kube/transport/transport.h"
#include "scheduler/model/names.h"
#include "scheduler/model/objects.h"

namespace basalt::codec {

struct DecodedQueue {
  QueueInfo info;
  bool has_state = false;
  bool closed_by_parent = false;
  std::optional<Resources> allocated;  // Its `status.allocated`, if that is there and parses.
  kube::Revision revision;
};

// What is wrong with the spec becomes its `fault`.
DecodedQueue DecodeQueue(JsonView object);

// As the API spells it.
absl::string_view NameOf(QueueState state);

// `root` or `default`, as it is created when it is missing.
Json StandardQueue(absl::string_view name);

// Each fails if the queue has changed since `queue`.
kube::Request UpdateAllocated(const kube::Revision& queue, const Resources& allocated);
kube::Request UpdateState(const kube::Revision& queue, QueueState state);
kube::Request UpdateParent(const kube::Revision& queue, absl::string_view parent);
kube::Request UpdateClosedByParent(const kube::Revision& queue, bool closed_by_parent);

}  // namespace basalt::codec
