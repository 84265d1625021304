#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/session/handle.h"

namespace basalt {

// How an overdue job's reservations have fared. It is stored on the PodGroup until the job starts.
struct DrainRecord {
  // Of the reservation that the job has, as of the last check.
  struct Progress {
    absl::Time since;
    absl::Time checked_at;
    int32_t pods = 0;       // Those in its way that already ran at `since`.
    bool is_retry = false;  // It waits for a pod that an earlier reservation gave up on.
  };

  static DrainRecord Of(const Job& job);
  void Store(Handle& handle, const Job& job) const;

  std::optional<Progress> progress;

  // Of the last reservation that was given up.
  Backoff backoff;
  absl::Time stalled_since = absl::InfinitePast();
  std::vector<std::string> stalled_on;  // The UIDs of the oldest pods in its way.
};

}  // namespace basalt
