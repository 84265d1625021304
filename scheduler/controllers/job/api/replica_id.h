#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "scheduler/base/json.h"

namespace basalt::jobs {

// Identifies one replica of a Job. It gives the pod its name, so a replica never has two pods at once.
struct ReplicaId {
  // Nothing unless the name has the form <job>-<task>-<index>.
  static std::optional<ReplicaId> OfPod(absl::string_view job, absl::string_view pod);
  std::string PodName(absl::string_view job) const;

  auto operator<=>(const ReplicaId&) const = default;

  std::string task;
  int32_t index = 0;
};

using ReplicaIds = std::set<ReplicaId>;

// {"ps": "0", "worker": "0-4,7"}. What does not parse is left out.
Json EncodeReplicaIds(const ReplicaIds& replica_ids);
ReplicaIds DecodeReplicaIds(JsonView wire);

}  // namespace basalt::jobs
