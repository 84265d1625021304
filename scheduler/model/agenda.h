#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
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
  using Shapes = std::vector<std::shared_ptr<const Shape>>;

  void Wake(Job& job);
  void Announce(Changes changes);
  void AdvanceTo(absl::Time now);
  void Forget(Job& job);

  // The jobs that are awake, in no meaningful order. They are off the agenda until parked or woken.
  std::vector<Job*> TakeAwake();
  // It is not awake. It also wakes when `OfferRoom` finds room for one of the shapes.
  void Park(Job& job, Trigger trigger, Shapes shapes = {});

  // The nodes version up to which freed room has been offered, if more has been freed since and anyone waits.
  std::optional<uint64_t> unoffered_room() const;
  void OfferRoom(absl::FunctionRef<bool(const Shape&)> has_room);
  void NoteRoomOffered(uint64_t nodes_version);

  // For a change to a job's stored status alone: it needs no session, but may need correcting.
  void Report(Job& job) { reported_.insert(&job); }
  absl::flat_hash_set<Job*> TakeReported() { return std::exchange(reported_, {}); }

  bool any_awake() const { return !awake_.empty(); }
  absl::Time next_timer() const { return timers_.empty() ? kNever : timers_.begin()->first; }

 private:
  struct Rest {
    Trigger trigger;
    Shapes shapes;
  };

  void Unpark(Job& job);

  absl::flat_hash_set<Job*> awake_;
  absl::flat_hash_set<Job*> reported_;
  absl::flat_hash_map<Job*, Rest> parked_;
  std::array<absl::flat_hash_set<Job*>, kChangeKinds> listeners_;
  absl::btree_set<std::pair<absl::Time, Job*>> timers_;

  absl::flat_hash_map<const Shape*, absl::flat_hash_set<Job*>> seeking_room_;
  bool room_freed_ = false;
  uint64_t offered_version_ = 0;
};

}  // namespace basalt
