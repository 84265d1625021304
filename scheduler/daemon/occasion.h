#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/daemon/context.h"
#include "scheduler/session/plan.h"

namespace basalt {

// The cause of a batch that an earlier process had begun. It is never called off.
inline constexpr char kResumed[] = "resumed";

enum class Course : uint8_t { kOpen, kBegun, kCalledOff };

// What the victims of one batch share: whom they go for, and whether they still go.
struct Occasion {
  struct Loss {
    int pods = 0;
    absl::Duration work;
  };

  Occasion(const Cluster& cluster, EvictionBatch planned);

  bool AwaitsHold() const {
    return course == Course::kOpen && !batch.beneficiary.name.empty() && !hold_stored;
  }
  bool AwaitsMarks() const { return course == Course::kOpen && !unready.empty(); }

  EvictionBatch batch;
  Course course = Course::kOpen;
  bool hold_stored = false;
  int32_t missing = 0;  // What the plan left the beneficiary short of its minimum.
  // By UID. None is deleted until all are marked, so that a process which takes over can tell who is left.
  absl::flat_hash_set<std::string> unready;
  absl::flat_hash_map<JobKey, Loss> losses;  // Of the jobs whose PodGroup has not had its event.
};

// Whether the hold has seats, and lists all of these victims.
bool Names(const Hold& hold, const std::vector<Eviction>& victims);

// Spares all the victims at once, or a session in between would count on the room of the rest.
void CallOff(const Context& context, Occasion& occasion, absl::string_view why);

// Calls it off if the beneficiary can no longer start, or no longer holds the room.
void CallOffIfInVain(const Context& context, Occasion& occasion);

// Spares a victim that cannot be evicted, and the others too unless one may have gone.
void GiveUp(const Context& context, const Eviction& culprit, Occasion& occasion, absl::string_view why);

}  // namespace basalt
