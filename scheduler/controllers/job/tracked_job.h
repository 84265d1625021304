#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "scheduler/controllers/job/decide/observed.h"
#include "scheduler/controllers/tended.h"
#include "scheduler/kube/backoff.h"

namespace basalt {

// One kind of write that a Job needs, and how it has fared.
struct Chore {
  bool ready(absl::Time now) const { return running == 0 && now >= not_before; }
  // Backs off, and keeps a refusal that waiting alone will not lift.
  void Fail(const char* reason, absl::string_view what, const absl::Status& failure);
  void Forgive();

  int running = 0;
  absl::Time not_before = absl::InfinitePast();
  kube::Backoff backoff{absl::Milliseconds(200), absl::Seconds(15)};
  std::optional<jobs::Obstacle> obstacle;
};

// All that this process knows of one Job. Only `observed` reaches a decision; the rest spares writes.
struct TrackedJob : Tended {
  const kube::ObjectId& id() const { return observed.job.meta.id; }
  std::array<Chore*, 7> chores() {
    return {&stocking, &grouping, &creating, &deleting, &leaving, &guarding, &trying};
  }
  // Forgets what belongs to pods that are being replaced.
  void StartAfresh();

  jobs::Observed observed;  // Its status is the last that was decided, and may be ahead in its counts.
  jobs::JobStatus stored;
  absl::Time next_recount = absl::InfinitePast();  // Counts alone are not written before this.
  std::set<std::string> cleared;  // The UIDs of victims whose eviction the stored status is ready for.

  Chore stocking, grouping, creating, deleting;
  Chore leaving;   // Deleting a Command, or the Job itself.
  Chore guarding;  // Adding or removing its finalizer.
  Chore trying;    // Dry runs. Their refusals are in `observed.dry_run`, not in `obstacle`.
  std::optional<jobs::FlinkQuery> flink_query;  // Of the last decision that was stored.
  std::deque<jobs::Slot> to_create;
  std::deque<kube::ObjectId> to_delete;
  std::map<jobs::Slot, absl::Time> awaited;  // Pods that were asked for, and until when the watch may take.
  std::set<std::string> deleted;             // The UIDs of pods whose deletion the watch has yet to show.
  absl::Time name_taken_since = kNever;
};

}  // namespace basalt
