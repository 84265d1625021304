#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/model/job.h"

namespace basalt {

// Which jobs the next session looks at. A job that has been tried is parked until something happens that
// could help it, so a session costs nothing for the jobs that still cannot start.
class Agenda {
 public:
  // What ends a job's rest: any of the changes, or the time.
  struct Trigger {
    void Add(const Trigger& other) {
      changes |= other.changes;
      at = std::min(at, other.at);
    }

    Changes changes = 0;
    absl::Time at = kNever;
  };

  void Wake(Job& job);
  void Announce(Changes changes);
  void AdvanceTo(absl::Time now);
  void Forget(Job& job);

  // Parks the job, unless a change that it waits for was announced after `tick()` read `seen`.
  void Park(Job& job, Trigger trigger, uint64_t seen);
  uint64_t tick() const { return tick_; }

  // In no meaningful order.
  const absl::flat_hash_set<Job*>& awake() const { return awake_; }
  absl::Time next_timer() const { return timers_.empty() ? kNever : timers_.begin()->first; }

 private:
  void Unpark(Job& job);

  absl::flat_hash_set<Job*> awake_;
  absl::flat_hash_map<Job*, Trigger> parked_;
  std::array<absl::flat_hash_set<Job*>, kChangeKinds> listeners_;
  absl::btree_set<std::pair<absl::Time, Job*>> timers_;

  uint64_t tick_ = 0;
  std::array<uint64_t, kChangeKinds> announced_at_{};
};

}  // namespace basalt
