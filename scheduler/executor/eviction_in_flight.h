#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/executor/context.h"
#include "scheduler/session/plan.h"

namespace basalt {

// The cause of a batch that an earlier process had begun. It is never cancelled.
inline constexpr char kResumed[] = "resumed";

enum class EvictionState : uint8_t { kOpen, kBegun, kCancelled };

// What the victims of one batch share: whom they go for, and whether they still go.
struct EvictionInFlight {
  struct Loss {
    int pods = 0;
    absl::Duration work;
  };

  EvictionInFlight(const Cluster& cluster, EvictionBatch planned);

  bool AwaitsReservation() const {
    return state == EvictionState::kOpen && !batch.beneficiary.name.empty() && !reservation_stored;
  }
  bool AwaitsMarks() const { return state == EvictionState::kOpen && !unready.empty(); }

  EvictionBatch batch;
  EvictionState state = EvictionState::kOpen;
  bool reservation_stored = false;
  int32_t missing = 0;  // What the plan left the beneficiary short of its minimum.
  // By UID. None is deleted until all are marked, so that a process which takes over can tell who is left.
  absl::flat_hash_set<std::string> unready;
  absl::flat_hash_map<JobKey, Loss> losses;  // Of the jobs whose PodGroup has not had its event.
};

// Whether the reservation has slots, and lists all of these victims.
bool Names(const Reservation& reservation, const std::vector<Eviction>& victims);

// Spares all the victims at once, or a session in between would count on the resources of the rest.
void Cancel(const Context& context, EvictionInFlight& in_flight, absl::string_view why);

// Cancels it if the beneficiary can no longer start, or has lost its reservation.
void CancelIfInVain(const Context& context, EvictionInFlight& in_flight);

// Spares a victim that cannot be evicted, and the others too unless one may have gone.
void GiveUp(const Context& context, const Eviction& culprit, EvictionInFlight& in_flight,
            absl::string_view why);

}  // namespace basalt
