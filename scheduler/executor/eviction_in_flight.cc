#include "scheduler/executor/eviction_in_flight.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/runtime/log.h"

namespace basalt {
namespace {

// How long a spared victim is left alone. One that was to blame rests longer, so that others get their turn.
constexpr absl::Duration kRest = absl::Seconds(30);
constexpr absl::Duration kCulpritsRest = absl::Seconds(60);

void Spare(const Context& context, const Eviction& victim, const EvictionInFlight& in_flight,
           absl::string_view why, absl::Duration rest) {
  log::Warning("not evicting %s/%s after all: %s", victim.pod.ns.view(), victim.pod.name, why);
  context.metrics.CountEviction(in_flight.batch.cause, victim, /*deleted=*/false);
  context.cache.EvictionFailed(victim.pod.uid, absl::Now() + rest);
  context.on_cache_changed();
}

}  // namespace

EvictionInFlight::EvictionInFlight(const Cluster& cluster, EvictionBatch planned)
    : batch(std::move(planned)) {
  for (const Eviction& victim : batch.victims) {
    Loss& loss = losses[victim.job];
    ++loss.pods;
    loss.work += victim.lost_work;
    unready.insert(victim.pod.uid);
  }
  if (batch.cause == kResumed) state = EvictionState::kBegun;
  if (const Job* preemptor = cluster.FindJob(batch.beneficiary)) missing = preemptor->Missing();
}

bool Names(const Reservation& reservation, const std::vector<Eviction>& victims) {
  return !reservation.slots.empty() && std::ranges::all_of(victims, [&reservation](const Eviction& victim) {
    return reservation.victims.contains(victim.pod.uid);
  });
}

void Cancel(const Context& context, EvictionInFlight& in_flight, absl::string_view why) {
  in_flight.state = EvictionState::kCancelled;
  for (const Eviction& victim : in_flight.batch.victims) Spare(context, victim, in_flight, why, kRest);
}

void CancelIfInVain(const Context& context, EvictionInFlight& in_flight) {
  if (in_flight.state != EvictionState::kOpen || in_flight.batch.beneficiary.name.empty()) return;
  const Job* preemptor = context.cluster().FindJob(in_flight.batch.beneficiary);
  if (preemptor == nullptr || preemptor->Missing() > in_flight.missing) {
    Cancel(context, in_flight, "its preemptor has lost members or reserved nodes");
  } else if (!Names(preemptor->persisted.reservation, in_flight.batch.victims)) {
    Cancel(context, in_flight, "its resources are no longer needed");
  }
}

void GiveUp(const Context& context, const Eviction& culprit, EvictionInFlight& in_flight,
            absl::string_view why) {
  if (in_flight.state == EvictionState::kCancelled) return;
  Spare(context, culprit, in_flight, why, kCulpritsRest);
  if (in_flight.state == EvictionState::kBegun) return;
  in_flight.state = EvictionState::kCancelled;
  for (const Eviction& victim : in_flight.batch.victims) {
    if (victim.pod.uid != culprit.pod.uid) Spare(context, victim, in_flight, "another victim stays", kRest);
  }
}

}  // namespace basalt
