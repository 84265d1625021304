#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "scheduler/model/job.h"
#include "scheduler/model/likeness.h"

namespace basalt {

// Which jobs the next session looks at. A job that has been tried is parked until something happens that
// could help it, so a session costs nothing for the jobs that still cannot start.
//
// Twins are parked in one crowd. What could help them wakes only the first, which then leads the others: the
// session calls the next when the leader gets somewhere, and leaves the rest alone when it does not.
class Agenda {
 public:
  // What ends a job's rest: any of the changes, or the time.
  struct Trigger {
    bool operator==(const Trigger&) const = default;
    void Add(const Trigger& other) {
      changes |= other.changes;
      at = std::min(at, other.at);
    }

    Changes changes = 0;
    absl::Time at = kNever;
  };
  using Shapes = std::vector<std::shared_ptr<const Shape>>;

  struct Rest {
    Trigger trigger;
    Shapes shapes;                     // It also ends when `OfferRoom` finds room for one of these.
    std::optional<Likeness> likeness;  // Unset for a job that can have no twin.
    BASALT_HASHABLE(Rest, likeness)
  };

  // For its own sake, so it leads nobody.
  void Wake(Job& job);
  void Announce(Changes changes);
  void AdvanceTo(absl::Time now);
  void Forget(Job& job);

  // The jobs that are awake, in no meaningful order. Each is off the agenda until it is parked, as it must be
  // before the cache changes again.
  std::vector<Job*> TakeAwake();
  // It is not awake. The twins that it leads stay parked if its rest is theirs, and wake if not.
  void Park(Job& job, Rest rest, absl::Time in_line_since);

  // The first of the twins that the job leads, or null.
  const Job* FollowerOf(const Job& leader) const;
  // Takes that twin off the agenda, to lead the others.
  Job& PassLead(const Job& leader);
  void WakeFollowers(const Job& leader);

  // The nodes version up to which freed room has been offered, if more has been freed since and anyone waits.
  std::optional<uint64_t> unoffered_room() const;
  void OfferRoom(absl::FunctionRef<bool(const Shape&)> has_room);
  void NoteRoomOffered(uint64_t nodes_version);

  // For a change to a job's stored status alone: it needs no session, but may need correcting.
  void Report(Job& job) { reported_.insert(&job); }
  absl::flat_hash_set<Job*> TakeReported() { return std::exchange(reported_, {}); }

  bool any_awake() const { return !awake_.empty() || !stirred_.empty(); }
  absl::Time next_timer() const { return timers_.empty() ? kNever : timers_.begin()->first; }

 private:
  // In the order in which twins are served.
  struct Member {
    bool operator<(const Member& other) const {
      return std::tie(in_line_since, created, job->key) <
             std::tie(other.in_line_since, other.created, other.job->key);
    }

    absl::Time in_line_since;
    absl::Time created;
    Job* job = nullptr;
  };

  // Never empty. It is listening, or stirred, or led.
  struct Crowd {
    Rest rest;
    absl::btree_set<Member> members;
    bool listening = false;
  };
  using SharedCrowd = std::shared_ptr<Crowd>;

  struct Spot {
    SharedCrowd crowd;
    Member member;
  };

  void Listen(const SharedCrowd& crowd);
  void StopListening(Crowd& crowd);
  void Stir(Crowd& crowd);
  Job& TakeLeader(const Crowd& crowd);
  SharedCrowd Merge(SharedCrowd a, SharedCrowd b);
  void Unpark(const Job& job);

  absl::flat_hash_set<Job*> awake_;
  absl::flat_hash_set<Job*> reported_;
  absl::flat_hash_map<const Job*, Spot> parked_;

  absl::flat_hash_set<Crowd*> stirred_;
  absl::flat_hash_map<const Job*, SharedCrowd> led_;  // By their leader.
  // These four hold the crowds that are listening.
  absl::flat_hash_map<Rest, SharedCrowd> open_to_twins_;
  std::array<absl::flat_hash_set<Crowd*>, kChangeKinds> listeners_;
  absl::btree_set<std::pair<absl::Time, Crowd*>> timers_;
  absl::flat_hash_map<const Shape*, absl::flat_hash_set<Crowd*>> seeking_room_;

  bool room_freed_ = false;
  uint64_t offered_version_ = 0;
};

}  // namespace basalt
