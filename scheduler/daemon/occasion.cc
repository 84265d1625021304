#include "scheduler/daemon/occasion.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/log/log.h"

namespace basalt {
namespace {

// How long a spared victim is left alone. One that was to blame rests longer, so that others get their turn.
constexpr absl::Duration kRest = absl::Seconds(30);
constexpr absl::Duration kCulpritsRest = absl::Seconds(60);

void Spare(const Context& context, const Eviction& victim, const Occasion& occasion, absl::string_view why,
           absl::Duration rest) {
  log::Warning("not evicting %s/%s after all: %s", victim.pod.ns.view(), victim.pod.name, why);
  context.metrics.CountEviction(occasion.batch.cause, victim, /*deleted=*/false);
  context.cache.EvictionFailed(victim.pod.uid, absl::Now() + rest);
  context.on_cache_changed();
}

}  // namespace

Occasion::Occasion(const Cluster& cluster, EvictionBatch planned) : batch(std::move(planned)) {
  for (const Eviction& victim : batch.victims) {
    Loss& loss = losses[victim.job];
    ++loss.pods;
    loss.work += victim.lost_work;
    unready.insert(victim.pod.uid);
  }
  if (batch.cause == kResumed) course = Course::kBegun;
  if (const Job* holder = cluster.FindJob(batch.beneficiary)) missing = holder->Missing();
}

bool Names(const Hold& hold, const std::vector<Eviction>& victims) {
  return !hold.seats.empty() && std::ranges::all_of(victims, [&hold](const Eviction& victim) {
    return std::ranges::binary_search(hold.victims, victim.pod.uid);
  });
}

void CallOff(const Context& context, Occasion& occasion, absl::string_view why) {
  occasion.course = Course::kCalledOff;
  for (const Eviction& victim : occasion.batch.victims) Spare(context, victim, occasion, why, kRest);
}

void CallOffIfInVain(const Context& context, Occasion& occasion) {
  if (occasion.course != Course::kOpen || occasion.batch.beneficiary.name.empty()) return;
  const Job* holder = context.cluster().FindJob(occasion.batch.beneficiary);
  if (holder == nullptr || holder->Missing() > occasion.missing) {
    CallOff(context, occasion, "the job that it was to make room for has lost members or seats");
  } else if (!Names(holder->memory.hold, occasion.batch.victims)) {
    CallOff(context, occasion, "the room is no longer needed");
  }
}

void GiveUp(const Context& context, const Eviction& culprit, Occasion& occasion, absl::string_view why) {
  if (occasion.course == Course::kCalledOff) return;
  Spare(context, culprit, occasion, why, kCulpritsRest);
  if (occasion.course == Course::kBegun) return;
  occasion.course = Course::kCalledOff;
  for (const Eviction& victim : occasion.batch.victims) {
    if (victim.pod.uid != culprit.pod.uid) Spare(context, victim, occasion, "another victim stays", kRest);
  }
}

}  // namespace basalt
